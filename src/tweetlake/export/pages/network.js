// Draws a graph on a canvas, to pan, zoom and search. Nodes come in order of rank, the highest first.
function drawNetwork(canvas, graph, onChoose) {
  const { x, y, radius, colour, label, source, target } = graph;
  const context = canvas.getContext("2d");
  const view = { x: 0, y: 0, scale: 1 };
  const pointers = new Map();
  let chosen = -1, neighbours = new Set(), found = null, frame = 0, dragged = 0;

  const screenX = (node) => (x[node] - view.x) * view.scale + canvas.clientWidth / 2;
  const screenY = (node) => (view.y - y[node]) * view.scale + canvas.clientHeight / 2;
  const size = (node) => Math.max(1.5, Math.min(radius[node] * view.scale, 40));
  const isLit = (node) => (chosen >= 0 ? neighbours.has(node) : !found || found.has(node));

  function drawEdges() {
    context.strokeStyle = "#888";
    context.globalAlpha = chosen >= 0 ? 0.6 : Math.max(0.06, Math.min(0.6, 14 / Math.sqrt(source.length)));
    // While the view moves, a dense graph shows only a sample.
    const step = chosen < 0 && pointers.size ? Math.ceil(source.length / 8000) : 1;
    for (let edge = 0; edge < source.length; edge += step) {
      if (chosen >= 0 && source[edge] !== chosen && target[edge] !== chosen) continue;
      context.beginPath();
      context.moveTo(screenX(source[edge]), screenY(source[edge]));
      context.lineTo(screenX(target[edge]), screenY(target[edge]));
      context.stroke();
    }
  }

  function drawLabels() {
    const style = getComputedStyle(canvas), taken = [];
    Object.assign(context, { globalAlpha: 1, font: "12px system-ui, sans-serif", textAlign: "center", lineWidth: 3 });
    Object.assign(context, { fillStyle: style.color, strokeStyle: style.backgroundColor, lineJoin: "round" });
    for (let node = 0; node < x.length && taken.length < 40; node++) {
      const left = screenX(node), top = screenY(node) - size(node) - 4;
      if (!isLit(node) || left < 0 || top < 0 || left > canvas.clientWidth || top > canvas.clientHeight) continue;
      const text = label[node].length > 30 ? label[node].slice(0, 29) + "…" : label[node];
      const half = context.measureText(text).width / 2 + 3;
      if (taken.some(([a, b, width]) => Math.abs(a - left) < width + half && Math.abs(b - top) < 16)) continue;
      taken.push([left, top, half]);
      context.strokeText(text, left, top);
      context.fillText(text, left, top);
    }
  }

  function draw() {
    frame = 0;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    drawEdges();
    for (let node = x.length - 1; node >= 0; node--) {
      Object.assign(context, { globalAlpha: isLit(node) ? 1 : 0.12, fillStyle: colour[node] });
      context.beginPath();
      context.arc(screenX(node), screenY(node), size(node), 0, 2 * Math.PI);
      context.fill();
    }
    drawLabels();
  }
  const redraw = () => (frame ||= requestAnimationFrame(draw));

  function fit() {
    const span = (values) => values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [-1, 1]);
    const [left, right] = span(x), [bottom, top] = span(y);
    const scale = 0.9 * Math.min(canvas.clientWidth / (right - left), canvas.clientHeight / (top - bottom));
    Object.assign(view, { x: (left + right) / 2, y: (bottom + top) / 2, scale });
    redraw();
  }

  function pan(across, down) {
    view.x -= across / view.scale;
    view.y += down / view.scale;
    redraw();
  }

  function zoom(factor, left = canvas.clientWidth / 2, top = canvas.clientHeight / 2) {
    const across = left - canvas.clientWidth / 2, down = top - canvas.clientHeight / 2;
    pan(-across, -down);
    view.scale = Math.max(0.01, Math.min(view.scale * factor, 5000));
    pan(across, down);
  }

  function choose(node) {
    chosen = node;
    neighbours = new Set([node]);
    source.forEach((from, edge) => (from === node || target[edge] === node) && neighbours.add(from).add(target[edge]));
    onChoose(node);
    redraw();
  }

  function search(text) {
    const wanted = text.trim().toLowerCase().replace(/^[@#]/, "");
    const matches = [...label.keys()].filter((node) => label[node].toLowerCase().includes(wanted) || graph.id[node] === wanted);
    found = wanted ? new Set(matches) : null;
    choose(wanted && matches.length === 1 ? matches[0] : -1);
    if (wanted && matches.length) Object.assign(view, { x: x[matches[0]], y: y[matches[0]] });
    return matches.length;
  }

  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetY);
  });
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    dragged = 0;
  });
  canvas.addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId), now = [event.offsetX, event.offsetY];
    if (!before) return;
    const other = [...pointers.values()].find((point) => point !== before);
    const gap = (point) => Math.hypot(point[0] - other[0], point[1] - other[1]) || 1;
    if (other) zoom(gap(now) / gap(before), ...other);
    else pan(now[0] - before[0], now[1] - before[1]);
    dragged += Math.hypot(now[0] - before[0], now[1] - before[1]);
    pointers.set(event.pointerId, now);
  });
  for (const name of ["pointerup", "pointercancel"]) {
    canvas.addEventListener(name, (event) => {
      pointers.delete(event.pointerId);
      const isHit = (_, node) => Math.hypot(screenX(node) - event.offsetX, screenY(node) - event.offsetY) <= size(node) + 3;
      if (dragged < 4) choose(x.findIndex(isHit));
      redraw();
    });
  }
  canvas.addEventListener("keydown", (event) => {
    const moves = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
    const zooms = { "+": 1.3, "=": 1.3, "-": 1 / 1.3 };
    if (event.key in moves) pan(...moves[event.key]);
    else if (event.key in zooms) zoom(zooms[event.key]);
    else if (event.key === "0") fit();
    else return;
    event.preventDefault();
  });
  new ResizeObserver(redraw).observe(canvas);
  fit();
  return { search, fit, zoom, choose };
}
