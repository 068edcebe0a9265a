"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const dataOf = (element) => JSON.parse(element.querySelector(":scope > script").textContent);

// Charts

const plots = new Map(all("figure").map((each) => [each.querySelector(".plot"), dataOf(each)]));

/** Plotly's own words: its buttons, and what it says while it saves a picture. */
const JAPANESE = {
  "Zoom": "拡大",
  "Reset axes": "元の範囲に戻す",
  "Download plot": "画像を保存",
  "Download plot as a PNG": "PNG 画像として保存",
  "Preparing image - this may take a few seconds": "画像を作成しています",
  "Image capture already in progress.": "画像を作成中です。",
  "Image download succeeded": "画像を保存しました",
  "Sorry, there was a problem downloading your image!": "画像を保存できませんでした",
};

/** Hide each of these labels that would lie on an earlier one. */
function thin(labels) {
  const kept = [];
  for (const label of labels) {
    const box = label.querySelector("text").getBoundingClientRect();
    const meets = (other) =>
      Math.min(box.right, other.right) - Math.max(box.left, other.left) > 1 &&
      Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top) > 1;
    label.style.visibility = kept.some(meets) ? "hidden" : "";
    if (!label.style.visibility) kept.push(box);
  }
}

/** Draw at the present width. A chart that is folded away has none, and waits. */
async function draw(plot) {
  if (!plot.checkVisibility() || !plot.clientWidth) return;
  const { data, layout } = plots.get(plot);
  const size = { width: plot.clientWidth, height: parseInt(plot.style.height) };
  await Plotly.react(plot, data, structuredClone({ ...layout, ...size }), {
    displaylogo: false,
    locale: document.documentElement.lang,
    locales: { ja: { dictionary: JAPANESE } },
    showTips: false,
    modeBarButtons: [["zoom2d", "resetScale2d", "toImage"]],
    toImageButtonOptions: { filename: plot.closest("figure").dataset.chart, scale: 2 },
  });
  thin(all(".annotation-text-g", plot)); // hovering still gives a hidden arrow's name
  if (layout.xaxis.tickangle === 0) thin(all(".xtick", plot)); // others slant to make room
  for (const svg of all("svg.main-svg", plot)) {
    svg.setAttribute("viewBox", `0 0 ${size.width} ${size.height}`);
  }
}

function drawStale() {
  if (matchMedia("print").matches) return;
  const stale = [...plots.keys()].filter((plot) => plot.layout?.width !== plot.clientWidth);
  return Promise.all(stale.map(draw));
}

/** Move each one-point trace whose `meta` is a key of `places`. */
function moveMarkers(places) {
  for (const [plot, { data }] of plots) {
    const markers = data.filter((trace) => Object.hasOwn(places, trace.meta));
    for (const marker of markers) [marker.x, marker.y] = places[marker.meta].map((at) => [at]);
    if (markers.length && plot.layout) draw(plot);
  }
}

// The slider

function setUpSlider(slider) {
  const cuts = dataOf(slider);
  const taken = cuts.hits.map((hits, i) => hits + cuts.false_alarms[i]);
  const [rows, positives] = [taken.at(-1), cuts.hits.at(-1)];
  const field = (id) => document.getElementById(id);
  const count = (amount) => amount.toLocaleString("en");
  const percent = (share) => (Number.isFinite(share) ? `${(100 * share).toFixed(1)}%` : "–");

  /** Between two cuts, rows are taken as if at random, so hits grow in a straight line. */
  function byContacts(wanted) {
    const contacts = Math.min(Math.max(wanted, 0), rows);
    const i = taken.findIndex((amount) => amount >= contacts);
    const [before, hitsBefore] = i ? [taken[i - 1], cuts.hits[i - 1]] : [0, 0];
    const part = (contacts - before) / (taken[i] - before || 1);
    const hits = hitsBefore + part * (cuts.hits[i] - hitsBefore);
    return { contacts, hits, threshold: cuts.thresholds[i] };
  }

  function byThreshold(threshold) {
    const i = cuts.thresholds.findLastIndex((each) => each >= threshold);
    return { contacts: taken[i] ?? 0, hits: cuts.hits[i] ?? 0, threshold };
  }

  /** Rounded down, and no further than admits the same rows, since users pass it to `train`. */
  function shortened(threshold) {
    const next = cuts.thresholds.find((each) => each < threshold) ?? -1;
    for (let digits = 4; digits < 16; digits++) {
      const unit = 10 ** (Math.floor(Math.log10(threshold)) + 1 - digits);
      const near = +threshold.toPrecision(digits);
      const down = near > threshold ? +(near - unit).toPrecision(digits) : near;
      if (down > next) return down;
    }
    return threshold;
  }

  function show({ contacts, hits, threshold }, source) {
    const [precision, recall] = [hits / contacts, hits / positives];
    const settings = { contacts: Math.round(contacts), threshold: shortened(threshold) };
    for (const [name, value] of Object.entries(settings)) {
      for (const input of [field(name), field(`${name}-range`)]) {
        if (input !== source) input.value = value;
      }
    }
    field("hits").value = count(Math.round(hits));
    field("wasted").value = count(settings.contacts - Math.round(hits));
    field("misses").value = count(Math.round(positives) - Math.round(hits));
    field("precision").value = percent(precision);
    field("recall").value = percent(recall);
    moveMarkers({
      precision_recall: [recall, precision],
      roc: [(contacts - hits) / (rows - positives), recall],
      gain: [contacts / rows, recall],
      lift: [contacts / rows, precision / (positives / rows)],
    });
  }

  field("contacts").max = field("contacts-range").max = Math.round(rows);
  for (const input of all("input", slider)) {
    const locate = input.id.startsWith("contacts") ? byContacts : byThreshold;
    const follow = (source) => {
      if (Number.isFinite(input.valueAsNumber)) show(locate(input.valueAsNumber), source);
    };
    input.addEventListener("input", () => follow(input));
    input.addEventListener("change", () => follow()); // once typed, bring it within bounds
  }
  const start = () => show(cuts.start);
  slider.querySelector("button").addEventListener("click", start);
  start();
}

// Links

/** In a notebook's frame, following "#part" would load the notebook's own address. */
function setUpLink(link) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const section = document.querySelector(link.getAttribute("href"));
    section.scrollIntoView();
    section.focus({ preventScroll: true }); // so that Tab goes on from there
  });
}

all(".slider").forEach(setUpSlider);
all("nav a").forEach(setUpLink);
document.addEventListener("toggle", drawStale, true);
drawStale().then(() => {
  new ResizeObserver(drawStale).observe(document.querySelector("main"));
  document.body.dataset.ready = "";
});
