// Search only. Without this script the page lists everything.
(() => {
  const STEP = 15;
  const byId = (id) => document.getElementById(id);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  if (!byId("filters")) return;
  const fold = (text) => text.normalize("NFKC").toLowerCase();
  // Korean attaches particles to the word: 초고를 must find 초고는.
  const stem = (word) => word.replace(/^(.{2,}?)(?:에서|으로|[은는이가을를의에로와과도])$/u, "$1");
  const entries = all("[data-place]").map((node) => ({ node, text: fold(node.textContent), ...node.dataset }));
  const items = entries.filter((entry) => entry.shelf);
  const shelves = all("[name=shelf]").filter((shelf) => {
    shelf.parentNode.hidden = !items.some((item) => item.shelf === shelf.value);
    return !shelf.parentNode.hidden;
  });
  let shown = STEP;

  function filter() {
    const words = fold(byId("query").value).split(/\s+/).filter(Boolean).map(stem);
    const place = byId("place").value;
    for (const entry of entries) {
      entry.matches = (!place || entry.place === place) && words.every((w) => entry.text.includes(w));
      entry.node.hidden = !entry.matches;
    }
    for (const section of all("section")) section.hidden = !section.querySelector("[data-place]:not([hidden])");
    byId("none").hidden = entries.some((entry) => entry.matches);
    if (items.length) shelve();
  }

  function shelve() {
    const profile = byId("profile").value;
    const on = (shelf) => items.filter((i) => i.matches && i.shelf === shelf.value && (!profile || i.profile === profile));
    for (const shelf of shelves) shelf.parentNode.querySelector("output").value = on(shelf).length;
    const found = on(shelves.find((shelf) => shelf.checked));
    const listed = new Set(found.filter((item, at) => at < shown || `#${item.node.id}` === location.hash));
    for (const item of items) item.node.hidden = !listed.has(item);
    byId("nothing").hidden = found.length > 0;
    byId("more").hidden = found.length <= shown;
  }

  function follow() {
    const target = document.getElementById(location.hash.slice(1));
    if (target) for (const field of all("#query, select")) field.value = "";
    const item = items.find(({ node }) => node === target);
    if (item) shelves.find((shelf) => shelf.value === item.shelf).checked = item.node.open = true;
    filter();
    target?.scrollIntoView({ block: item ? "center" : "start" });
  }

  if (items.length) shelves[0].checked = true;
  for (const form of all("#filters, #narrow")) {
    form.hidden = false;
    for (const event of ["input", "change"]) {
      form.addEventListener(event, () => {
        shown = STEP;
        filter();
      });
    }
  }
  byId("more")?.addEventListener("click", () => {
    shown *= 3;
    filter();
  });
  addEventListener("hashchange", follow);
  byId("memories")?.classList.remove("loading");
  follow();
})();
