// Uses the report in this page's frame as a reader would, and prints what it sees.
"use strict";

window.addEventListener("load", async () => {
  const frame = window.frames[0];
  const page = frame.document;
  const all = (selector) => [...page.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((it) => it.textContent);
  const listed = () => texts(".case > summary code");
  const settled = () => new Promise((resolve) => setTimeout(resolve, 50));
  const listedWith = (id, property, value) => {
    const control = page.getElementById(id);
    const set = (to) => {
      control[property] = to;
      control.dispatchEvent(new frame.Event("input", { bubbles: true }));
      return listed();
    };
    const before = control[property];
    return [set(value), set(before)][0];
  };
  const seen = {
    atFirst: listed().length,
    bySearch: listedWith("search", "value", "PLAIN"),
    byVerdict: listedWith("verdict", "value", "pass").length,
    byPromise: listedWith("promise", "value", "DST-9"),
    changed: listedWith("changed", "checked", true).length,
  };
  all(".case > summary").forEach((summary) => summary.click());
  await settled();
  Object.assign(seen, { leases: all("rect.lease").length, injected: all("main img, main script, svg b").length });

  page.querySelector("header a[data-find=flip]").click();
  await settled();
  page.dispatchEvent(new frame.KeyboardEvent("keydown", { key: "/" }));
  Object.assign(seen, {
    byLink: listed(),
    yaml: texts(".case pre")[0].split("\n")[0],
    offending: texts(".offending text:not(.quiet)").sort((one, other) => Number(other.includes("step")) - Number(one.includes("step")) || one.localeCompare(other)),
    actors: texts(".actor"),
    slashFocuses: page.activeElement.id,
    title: page.title,
    fetched: frame.performance.getEntriesByType("resource").length,
  });
  document.body.textContent = `SEEN${JSON.stringify(seen)}SEEN`;
});
