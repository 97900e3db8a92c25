const form = document.querySelector(".filter");
if (form) {
  const rows = [...document.querySelectorAll(".gates tbody tr")];
  const texts = rows.map((row) => row.textContent.toLowerCase());
  const filter = () => {
    const words = form.elements.words.value.toLowerCase().split(/\s+/);
    const result = form.elements.result.value;
    rows.forEach((row, at) => {
      const isOfResult = !result || row.dataset.result === result;
      row.hidden = !(isOfResult && words.every((word) => texts[at].includes(word)));
    });
    document.querySelector("#gates .empty").hidden = rows.some((row) => !row.hidden);
  };
  form.hidden = false;
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("pageshow", filter);
}

// The browser does the scrolling, so that it knows where Back returns to.
const reveal = (hash) => {
  const target = document.getElementById(hash.slice(1));
  const details = target?.closest("details");
  if (details) {
    details.open = true;
    // Keep the evaluation's heading in view, if that leaves room for the gate.
    const below = target.getBoundingClientRect().top - details.getBoundingClientRect().top;
    const fits = below < innerHeight / 2;
    target.style.scrollMarginTop = fits ? `${below}px` : "";
    target.classList.toggle("below-heading", fits);
  }
  return target;
};
addEventListener("click", (event) => reveal(event.target.closest("a")?.hash ?? ""));
const linked = reveal(location.hash);
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") linked?.scrollIntoView();

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  const fold = (open) => closed.forEach((details) => (details.open = open));
  fold(true);
  addEventListener("afterprint", () => fold(false), { once: true });
});
