"use strict";
// Filtering, sorting and read-outs. Without this script the page still shows everything.

const natural = new Intl.Collator("en", { numeric: true }).compare;

for (const controls of document.querySelectorAll(".controls")) {
  const list = controls.parentElement.querySelector(".items");
  const [search, kind, order, count] = controls.children;
  const texts = new Map(
    [...list.children].map((item) => [item, (item.querySelector("summary span") ?? item).textContent.toLowerCase()]),
  );

  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    let shown = 0;
    for (const [item, text] of texts) {
      item.hidden = !(item.dataset.kind.includes(kind.value) && words.every((word) => text.includes(word)));
      shown += !item.hidden;
    }
    count.value = shown < texts.size ? `${shown} of ${texts.size}` : "";
  };
  const sort = () => {
    const key = order.value.replace("-", "");
    const sign = key === order.value ? 1 : -1;
    const compare = key === "name" ? natural : (a, b) => a - b;
    list.append(...[...texts.keys()].sort((a, b) => sign * compare(a.dataset[key], b.dataset[key])));
  };
  controls.addEventListener("input", filter);
  kind.addEventListener("change", filter);
  order.addEventListener("change", sort);
  controls.hidden = false;
}

// A link leads to its host or incident even if a filter hides it.
const reveal = (hash) => {
  const item = document.getElementById(hash.slice(1));
  if (item?.hidden) {
    const controls = item.closest("section").querySelector(".controls");
    controls.children[0].value = controls.children[1].value = "";
    controls.dispatchEvent(new Event("input"));
  }
  if (item?.matches("details")) item.open = true;
};
addEventListener("click", (event) => reveal(event.target.closest("a")?.hash ?? ""));
reveal(location.hash);

for (const chart of document.querySelectorAll(".chart")) {
  const counts = chart.dataset.counts.split(",").map(Number);
  chart.addEventListener("pointermove", (event) => {
    const box = chart.getBoundingClientRect();
    const share = (event.clientX - box.left) / box.width;
    const bar = Math.max(0, Math.min(counts.length - 1, Math.floor(share * counts.length)));
    const time = new Date(1000 * (Number(chart.dataset.start) + bar * chart.dataset.step)).toISOString();
    chart.querySelector("output").value = `${counts[bar].toLocaleString("en")} at ${time.slice(0, 19).replace("T", " ")}`;
  });
}
