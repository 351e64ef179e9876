//! A block and a hang in actix-web's handlers are each named at their route and line.

#[path = "../support.rs"]
mod support;

use std::future::pending;
use std::net::TcpListener;
use std::time::Duration;

use actix_web::{App, HttpResponse, HttpServer, rt, web};
use starvelab_probe::{Kind, Probe};

use support::{expect, get};

async fn hangs() -> HttpResponse {
    let _ = rt::spawn(pending::<()>()).await; // hang
    HttpResponse::Ok().finish()
}

async fn blocks() -> HttpResponse {
    std::thread::sleep(Duration::from_secs(3600)); // block
    HttpResponse::Ok().finish()
}

fn main() -> std::io::Result<()> {
    rt::System::new().block_on(async {
        let probe = Probe::start("127.0.0.1:0").unwrap();
        let (layer, listener) = (probe.layer(), TcpListener::bind("127.0.0.1:0")?);
        let address = listener.local_addr()?;
        std::thread::spawn(move || {
            for (kind, marker) in [(Kind::RequestsStuck, "hang"), (Kind::WorkerBlocked, "block")] {
                std::thread::spawn(move || get(address, &format!("/{marker}/7")));
                expect(&probe, kind, &format!("/{marker}/{{id}}"), include_str!("main.rs"), marker);
            }
            std::process::exit(0);
        });
        let app = move || {
            let app = App::new().wrap(layer).route("/hang/{id}", web::get().to(hangs));
            app.service(web::scope("/block").route("/{id}", web::get().to(blocks)))
        };
        HttpServer::new(app).workers(2).listen(listener)?.run().await
    })
}
