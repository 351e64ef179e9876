// The same work as the lab's routes, as a minimal API with logging off.
var builder = WebApplication.CreateSlimBuilder(args);
builder.Logging.ClearProviders();
var app = builder.Build();
app.Urls.Add("http://127.0.0.1:0");

app.MapGet("/orders/async/{id}", (long id, string latency) => Fetch(id, latency));
app.MapGet("/orders/blocking/{id}", (long id, string latency) => Fetch(id, latency).Result);
app.MapGet("/healthz", () => "ok");

await app.StartAsync();
Console.WriteLine(new Uri(app.Urls.Single()).Authority);
await app.WaitForShutdownAsync();

static async Task<Order> Fetch(long id, string latency)
{
    var milliseconds = int.Parse(latency.AsSpan(0, latency.Length - "ms".Length));
    if (milliseconds > 0) await Task.Delay(milliseconds);
    return new Order(id, "pager", 1);
}

record Order(long Id, string Item, long Quantity);
