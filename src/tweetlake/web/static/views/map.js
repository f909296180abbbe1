import { changed, go, setting } from "../address.js";
import { useAnswer } from "../api.js";
import { html } from "../html.js";
import { useEffect, useRef, useState } from "../libraries/preact.js";
import { Answer, Bars, Panel, Take } from "../parts.js";
import { joined, narrowed } from "../query.js";
import { counted } from "../words.js";

const MOST_CELLS = 10_000, CELL_PIXELS = 18, WORLD_PIXELS = 256;
const boxOf = (cell) => `bbox:${cell.west},${cell.south},${cell.east},${cell.north}`;
const degrees = (value, sides) => `${Math.abs(value).toFixed(2)}° ${sides[Number(value < 0)]}`;

export function Places({ selection }) {
  const extent = useAnswer(["grid", { q: selection.q, cell: 360 }]);
  const [view, setView] = useState(null);
  const question = ["grid", view ? { q: joined(selection, boxOf(view)), cell: view.cell } : { q: selection.q }];
  const cells = useAnswer(view && ["grid", { ...question[1], limit: MOST_CELLS }]);
  const bar = (cell) => ({ label: `${degrees(cell.lat, "NS")}, ${degrees(cell.lon, "EW")}`, size: cell.count, href: narrowed(selection, boxOf(cell)) });
  return html`<${Panel} title="Map" tools=${html`<${Take} question=${question} />`}>
    <${Answer} answer=${extent} empty="None of these posts has coordinates.">${(quarters) => html`<div class="network">
      <div>
        <${Drawing} selection=${selection} quarters=${quarters} cells=${cells.rows} onMove=${setView} />
        <p class="quiet">
          <a href=${narrowed(selection, "bbox:-180,-90,180,90")}>${counted(quarters.reduce((sum, own) => sum + own.count, 0), "post")}</a> with coordinates.
          Click a circle for its posts. Outlines: Natural Earth.
        </p>
      </div>
      <div><h3>Most posts in view</h3>
        <${Answer} answer=${cells} empty="None in view.">${(rows) => html`<${Bars} bars=${rows.slice(0, 15).map(bar)} />`}<//>
      </div>
    </div>`}<//>
  <//>`;
}

function Drawing({ selection, quarters, cells, onMove }) {
  const box = useRef();
  const [drawn, setDrawn] = useState(null);
  useEffect(() => {
    let map;
    Promise.all([import("../libraries/leaflet.js"), fetch("/page/libraries/countries.json").then((reply) => reply.json())]).then(([{ L, feature }, world]) => {
      if (!box.current) return;
      map = L.map(box.current, { preferCanvas: true, attributionControl: false, minZoom: 0, zoomSnap: 0.25, maxZoom: 16, zoomAnimation: false, maxBounds: [[-85, -200], [85, 200]] });
      map.on("moveend", () => onMove(viewOf(map)));
      const [lat, lon, zoom] = (setting("at") ?? "").split(",").map(Number);
      if ([lat, lon, zoom].every(Number.isFinite)) map.setView([lat, lon], zoom);
      else map.fitBounds(quarters.flatMap((own) => [[own.south, own.west], [own.north, own.east]]), { maxZoom: 7, padding: [15, 15] });
      map.on("moveend", () => go(changed({ at: [map.getCenter().lat.toFixed(4), map.getCenter().lng.toFixed(4), map.getZoom()].join() }), { replace: true }));
      const style = { color: "#888", weight: 0.6, fillColor: "#888", fillOpacity: 0.16 };
      L.geoJSON(countries(feature(world, world.objects.countries)), { style, interactive: false }).addTo(map);
      setDrawn({ L, circles: L.layerGroup().addTo(map) });
    });
    return () => map?.off("moveend").remove();
  }, [quarters]);
  useEffect(() => {
    if (!drawn || !cells) return;
    drawn.circles.clearLayers();
    for (const cell of cells) {
      const radius = 3 + CELL_PIXELS * Math.sqrt(cell.count / Math.max(cells[0].count, 20));
      drawn.L.circleMarker([cell.lat, cell.lon], { radius, color: "#1f8ac0", weight: 1, fillOpacity: 0.55 })
        .bindTooltip(counted(cell.count, "post"))
        .on("click", () => go(narrowed(selection, boxOf(cell))))
        .addTo(drawn.circles);
    }
  }, [drawn, cells]);
  return html`<div aria-busy=${!drawn}><div class="stage" ref=${box} role="group" aria-label="The map. The arrow keys pan it, and + and - zoom."></div></div>`;
}

// The whole cells that are in view.
function viewOf(map) {
  const cell = 2 ** Math.round(Math.log2((360 * CELL_PIXELS) / WORLD_PIXELS) - map.getZoom()), bounds = map.getBounds();
  const side = (value, round, most) => Math.max(-most, Math.min(most, round(value / cell) * cell));
  const [west, east] = [side(bounds.getWest(), Math.floor, 180), side(bounds.getEast(), Math.ceil, 180)];
  return { cell, west, east, south: side(bounds.getSouth(), Math.floor, 90), north: side(bounds.getNorth(), Math.ceil, 90) };
}

// An outline that crosses the 180th meridian must go on past it, or it would be drawn right across the map.
function countries({ features }) {
  const shown = features.filter(({ properties }) => properties.name !== "Antarctica");
  for (const ring of shown.flatMap(({ geometry }) => (geometry.type === "Polygon" ? geometry.coordinates : geometry.coordinates.flat()))) {
    if (ring.some((point, n) => n && Math.abs(point[0] - ring[n - 1][0]) > 180)) ring.forEach((point) => point[0] < 0 && (point[0] += 360));
  }
  return shown;
}
