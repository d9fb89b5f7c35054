// Word maps, laid out by t-SNE on the stored neighbours of each word. A hidden map waits until it is shown.

function layOut({ positions, neighbours }) {
  const count = positions.length;
  const reach = Math.max(...positions.flat().map(Math.abs)) || 1;
  // The sine parts words that start on the same spot.
  const at = Float64Array.from(positions.flat(), (value, i) => value / reach + 1e-3 * Math.sin(i));
  const speed = new Float64Array(2 * count), pull = speed.slice(), push = speed.slice();
  const links = neighbours.flatMap((near, i) => {
    const total = near.reduce((sum, _, rank) => sum + 1 / (rank + 2), 0);
    return near.map(([j], rank) => [2 * i, 2 * j, 1 / (rank + 2) / total / count / 2]);
  });
  for (let round = 0; round < 220; round++) {
    pull.fill(0);
    push.fill(0);
    let total = 0;
    for (let i = 0; i < 2 * count; i += 2) {
      for (let j = 0; j < i; j += 2) {
        const x = at[i] - at[j], y = at[i + 1] - at[j + 1], near = 1 / (1 + x * x + y * y), force = near * near;
        total += 2 * near;
        push[i] += force * x, push[i + 1] += force * y, push[j] -= force * x, push[j + 1] -= force * y;
      }
    }
    for (const [i, j, weight] of links) {
      const x = at[i] - at[j], y = at[i + 1] - at[j + 1], force = weight / (1 + x * x + y * y);
      pull[i] += force * x, pull[i + 1] += force * y, pull[j] -= force * x, pull[j + 1] -= force * y;
    }
    const exaggeration = round < 50 ? 4 : 1;
    for (let i = 0; i < 2 * count; i++) {
      speed[i] = 0.8 * speed[i] + (count / exaggeration) * (push[i] / total - exaggeration * pull[i]);
      at[i] += speed[i];
    }
  }
  return [0, 1].map((axis) => {
    const values = at.filter((_, i) => i % 2 === axis), low = Math.min(...values), high = Math.max(...values);
    return values.map((value) => 0.05 + (0.9 * (value - low)) / (high - low || 1));
  });
}

function showMap(root) {
  const map = JSON.parse(root.querySelector("script").textContent), { words, neighbours } = map;
  const [canvas, input, note, list] = ["canvas", "input", ".note", "ol"].map((part) => root.querySelector(part));
  const [xs, ys] = layOut(map), pen = canvas.getContext("2d");
  const view = { zoom: 1, x: 0, y: 0 };
  const pixel = (i) => [xs[i] * canvas.clientWidth * view.zoom + view.x, ys[i] * canvas.clientHeight * view.zoom + view.y];
  let chosen = -1;

  function colour(name, className = "") {
    Object.assign(canvas, { className }).style.color = `var(${name})`;
    return getComputedStyle(canvas).color;
  }

  function draw() {
    const width = canvas.clientWidth, height = canvas.clientHeight;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    pen.scale(devicePixelRatio, devicePixelRatio);
    const palette = [...Array(8).keys()].map((i) => colour("--c", `c${i}`)), ink = colour("--ink");
    const marked = chosen < 0 ? [] : [chosen, ...neighbours[chosen].map(([j]) => j)];
    const everyWord = [...new Set([...marked, ...words.keys()])], taken = [];
    for (const i of everyWord) {
      pen.globalAlpha = marked.includes(i) ? 1 : 0.4;
      pen.fillStyle = palette[map.clusters[i] % 8];
      pen.beginPath();
      pen.arc(...pixel(i), marked.includes(i) ? 3.5 : 2.2, 0, 7);
      pen.fill();
    }
    Object.assign(pen, { strokeStyle: colour("--page"), lineWidth: 3, lineJoin: "round" });
    const family = getComputedStyle(root).fontFamily;
    for (const i of everyWord) {  // Frequent words come first, and so win the room for a label.
      const [x, y] = pixel(i), strong = marked.includes(i);
      if (x < 0 || y < 0 || x > width || y > height) continue;
      pen.font = `${strong ? "650 13px" : "11.5px"} ${family}`;
      const size = pen.measureText(words[i]).width;
      const spots = [[x + 5, y], [x - 5 - size, y], [x + 2, y - 10], [x - size, y + 10]];
      const spot = spots.find(([left, top]) => left > 0 && left + size < width &&
        !taken.some(([l, t, s]) => left < l + s + 7 && l < left + size + 7 && Math.abs(top - t) < 14));
      if (!spot) continue;
      taken.push([...spot, size]);
      pen.globalAlpha = strong || chosen < 0 ? 1 : 0.85;
      pen.fillStyle = strong ? ink : palette[map.clusters[i] % 8];
      pen.strokeText(words[i], spot[0], spot[1] + 4);
      pen.fillText(words[i], spot[0], spot[1] + 4);
    }
  }

  function choose(i, move) {
    chosen = i;
    const missing = input.value.trim()
      ? "No such word is on the map. “wordlab neighbors” searches the whole vocabulary."
      : "Type or click a word to see its neighbours.";
    note.textContent = i < 0 ? missing : `Nearest to “${words[i]}” on the map, by cosine`;
    list.replaceChildren(...(neighbours[i] ?? []).map(([j, cosine]) => {
      const item = document.createElement("li"), button = item.appendChild(document.createElement("button"));
      Object.assign(button, { textContent: words[j], onclick: () => ((input.value = words[j]), choose(j, true)) });
      button.dataset.cosine = cosine.toFixed(2);
      return item;
    }));
    if (move) Object.assign(view, { zoom: i < 0 ? 1 : 2.5, x: 0, y: 0 });
    if (move && i >= 0) {
      const [x, y] = pixel(i);
      pan(canvas.clientWidth / 2 - x, canvas.clientHeight / 2 - y);
    }
    draw();
  }

  function pan(x, y) {
    view.x = Math.min(0, Math.max(view.x + x, canvas.clientWidth * (1 - view.zoom)));
    view.y = Math.min(0, Math.max(view.y + y, canvas.clientHeight * (1 - view.zoom)));
  }

  input.oninput = () => {
    const typed = input.value.trim(), fold = (word) => word.normalize("NFC").toLowerCase();
    const rules = [(w) => w === typed, (w) => fold(w) === fold(typed), (w) => fold(w).startsWith(fold(typed))];
    choose(typed ? rules.map((rule) => words.findIndex(rule)).find((i) => i >= 0) ?? -1 : -1, true);
  };
  let dragged = 0;
  canvas.onpointerdown = () => (dragged = 0);
  canvas.onpointermove = ({ buttons, movementX, movementY }) => {
    if (!buttons) return;
    dragged += Math.hypot(movementX, movementY);
    pan(movementX, movementY);
    draw();
  };
  canvas.onclick = ({ offsetX, offsetY }) => {
    if (dragged > 4) return;
    const distances = words.map((_, i) => Math.hypot(pixel(i)[0] - offsetX, pixel(i)[1] - offsetY));
    const nearest = Math.min(...distances), i = nearest < 30 ? distances.indexOf(nearest) : -1;
    input.value = words[i] ?? "";
    choose(i, false);
  };
  canvas.onwheel = (event) => {
    const factor = Math.min(Math.max(view.zoom * 0.998 ** event.deltaY, 1), 30) / view.zoom;
    if (factor === 1) return;  // At its smallest the map lets the page scroll on.
    event.preventDefault();
    view.zoom *= factor;
    pan((view.x - event.offsetX) * (factor - 1), (view.y - event.offsetY) * (factor - 1));
    draw();
  };
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  input.oninput();
}

const shownMaps = new Set();

function showMaps() {
  for (const root of document.querySelectorAll(".map")) {
    if (root.offsetParent && !shownMaps.has(root)) shownMaps.add(root), showMap(root);
  }
}

showMaps();
