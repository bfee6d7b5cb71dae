const PEN = 30; // of 560 pixels: about MNIST's, for a digit half as high as the pad
const SENT = 280; // pixels: half the pad's side is read four times as fast
const BLUE = [23, 95, 165];
const ORANGE = [224, 110, 10];

const $ = (id) => document.getElementById(id);
const main = document.querySelector("main");
const pad = $("pad");
const about = await (await fetch("about")).json();

let strokes = [];
let pointer = null; // the one that is drawing: a second finger is ignored
let version = 0; // of the drawing, so that a late answer is never shown for a cleared pad
let asking = false;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function paint(canvas, rows, colour) {
  canvas.height = rows.length;
  canvas.width = rows[0].length;
  const pixels = Uint8ClampedArray.from(rows.flat().flatMap((value) => [...colour(value), 255]));
  canvas.getContext("2d").putImageData(new ImageData(pixels, canvas.width), 0, 0);
  return canvas;
}

function weightColour(value) {
  const strength = Math.abs(value / 127.5 - 1) ** 0.8;
  return (value > 127 ? BLUE : ORANGE).map((channel) => 245 + (channel - 245) * strength);
}

async function post(path) {
  const small = element("canvas", { width: SENT, height: SENT });
  small.getContext("2d").drawImage(pad, 0, 0, SENT, SENT);
  const body = await new Promise((done) => small.toBlob(done));
  try {
    return await (await fetch(path, { method: "POST", body })).json();
  } catch {
    return { error: "thetalab draw has stopped. Start it again, and reload." };
  }
}

function show({ best = -1, probabilities = [], doubt, seen = [[0]], units = [], error } = {}) {
  const percent = (share) => `${Math.round(100 * share)}%`;
  $("answer").textContent = about.names[best] ?? "?";
  $("verdict").textContent =
    error ?? (doubt ? `Unsure: ${doubt}` : best < 0 ? "" : `${percent(probabilities[best])} sure`);
  $("reading").classList.toggle("unsure", Boolean(error ?? doubt));
  [...$("bars").children].forEach((bar, k) => {
    const share = probabilities[k] ?? 0;
    bar.style.setProperty("--share", share);
    bar.classList.toggle("best", k === best);
    bar.firstChild.textContent = share >= 0.005 ? percent(share) : "";
  });
  paint($("seen"), seen, (value) => [value, value, value]);
  $("units").replaceChildren(...units.map((unit) => {
    const tile = element("canvas", { title: `Unit ${unit.number}: ${unit.value.toFixed(2)}` });
    tile.style.opacity = 0.12 + 0.88 * unit.level;
    return paint(tile, unit.weights, weightColour);
  }));
}

// One request at a time, and another after it if the drawing has changed meanwhile.
async function ask() {
  if (asking) return;
  asking = true;
  for (let asked = -1; asked !== version && strokes.length; ) {
    asked = version;
    const first = strokes[0];
    const reply = await post("predict");
    if (strokes[0] === first) show(reply);
  }
  asking = false;
}

function redraw() {
  const pen = pad.getContext("2d");
  pen.fillStyle = "white";
  pen.fillRect(0, 0, pad.width, pad.height);
  Object.assign(pen, { strokeStyle: "#1d2430", lineWidth: PEN, lineCap: "round", lineJoin: "round" });
  for (const points of strokes) {
    pen.beginPath();
    pen.moveTo(points[0][0] - 0.01, points[0][1]); // so that a tap leaves a dot
    for (const point of points) pen.lineTo(...point);
    pen.stroke();
  }
  version += 1;
  main.classList.toggle("blank", !strokes.length);
  for (const button of document.querySelectorAll("button")) button.disabled = !strokes.length;
  if (strokes.length) ask();
  else show();
}

function extend(event) {
  const box = pad.getBoundingClientRect();
  const zoom = pad.width / box.width;
  strokes.at(-1).push([(event.clientX - box.left) * zoom, (event.clientY - box.top) * zoom]);
  redraw();
}

function keep(kept) {
  strokes = kept;
  pointer = null;
  redraw();
}

async function save(k) {
  for (const button of $("labels").children) button.disabled = true; // against a double click
  const { path, error } = await post(`save/${k}`);
  $("saved").textContent = error ?? `Saved as ${path}`;
  keep(error ? strokes : []);
}

pad.onpointerdown = (event) => {
  if (pointer !== null || event.button) return;
  pad.setPointerCapture((pointer = event.pointerId));
  $("saved").textContent = ""; // it was about the drawing before
  strokes.push([]);
  extend(event);
};
pad.onpointermove = (event) => {
  if (event.pointerId === pointer) extend(event);
};
pad.onpointerup = pad.onpointercancel = (event) => {
  if (event.pointerId === pointer) pointer = null;
};
$("undo").onclick = () => keep(strokes.slice(0, -1));
$("clear").onclick = () => keep([]);

$("model").textContent = `A ${about.layers} network`;
$("command").textContent = about.command;
$("hidden").hidden = !about.hidden;
if (about.hidden) {
  const which = about.hidden > 25 ? `The most active of ${about.hidden} units. ` : "";
  $("legend").textContent =
    `${which}Ink on blue excites a unit, and ink on orange calms it. Faded units are quiet.`;
}
about.names.forEach((name, k) => {
  $("bars").append(element("li", {}, element("small"), element("i"), element("b", {}, name)));
  $("labels").append(element("button", { ariaLabel: `Save as ${name}`, onclick: () => save(k) }, name));
});
redraw();
