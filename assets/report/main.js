import { beforeAndAfter, expectations, repeat } from "#report/details.js";
import { fixes } from "#report/fixes.js";
import { diagnosis, missed, summary, verdict } from "#report/summary.js";
import { figures } from "#report/tables.js";
import { showVariants } from "#report/variants.js";
import { byId, fill, h } from "#shared/dom.js";

/** @type {import("#report/types").Report} */
const report = JSON.parse(byId("data").textContent);
const { result } = report;

document.title = `${result.title} · starvelab`;
fill(
  byId("run"),
  `${result.scenario} · ${result.started_at.replace("T", " ").replace("Z", " UTC")}`,
);
fill(byId("verdict"), verdict(report));
fill(byId("missed"), missed(report));
fill(byId("summary"), summary(report));
if (result.variants.some(({ loads }) => loads.length > 0)) showVariants(byId("variants"), report);
else byId("variants").remove();

section("comparison", "Before and after", beforeAndAfter(report.comparison));
section("fixes", "The fix in code", fixes(report.fixes));
section("figures", "Figures", figures(report.table));
section("diagnosis", "Diagnosis", diagnosis(report));
section("expectations", "Expectations", expectations(report.expectations));
section("repeat", "To repeat it", repeat(result));

/**
 * @param {string} id
 * @param {string} heading
 * @param {HTMLElement[]} content without any, the section is left out
 */
function section(id, heading, content) {
  if (content.length === 0) byId(id).remove();
  else fill(byId(id), h("h2", heading), content);
}
