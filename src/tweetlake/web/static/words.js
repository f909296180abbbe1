// How numbers, times and fields are worded.
import { setting } from "./address.js";

export const number = (value) => value?.toLocaleString("en") ?? "";
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${(share * 100).toFixed(1)}%`;

const formats = new Map();

export function time(moment, withClock = true) {
  if (!moment) return "no time";
  const timeZone = setting("tz") ?? "UTC", key = `${timeZone} ${withClock}`;
  if (!formats.has(key)) {
    const clock = withClock ? { hour: "2-digit", minute: "2-digit", timeZoneName: "short" } : {};
    formats.set(key, new Intl.DateTimeFormat("en-GB", { timeZone, day: "numeric", month: "short", year: "numeric", ...clock }));
  }
  return formats.get(key).format(new Date(moment));
}

// The facets, in order. The last four exist only in an enriched or labelled lake.
export const FIELDS = {
  collection: "Collections",
  hashtag: "Hashtags",
  cashtag: "Cashtags",
  author: "Authors",
  mention: "Mentions",
  domain: "Domains",
  lang: "Languages",
  person: "People",
  organization: "Organizations",
  location: "Places",
  label: "Labels",
};

const languages = new Intl.DisplayNames("en", { type: "language" });
const PREFIXES = { hashtag: "#", cashtag: "$", author: "@", mention: "@", to: "@", retweets_of: "@" };

export function valueLabel(field, value) {
  if (field === "lang" && /^[a-z]{2,3}$/.test(value)) return value === "und" ? "Undetermined" : languages.of(value);
  return (PREFIXES[field] ?? "") + (field === "cashtag" ? value.toUpperCase() : value);
}
