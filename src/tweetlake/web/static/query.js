// Writing queries. A term selects just the posts that were counted for its value.
import { fresh } from "./address.js";

const SIGILS = { hashtag: "#", cashtag: "$", mention: "@", author: "from:" };
// Their plain terms would also take subdomains, or longer names.
const BY_PART = new Set(["domain", "final_domain", "person", "organization", "location", "geo_name"]);

export function quoted(value) {
  return /^[\p{L}\p{N}\p{M}_-]+$/u.test(value) ? value : `"${String(value).replace(/["\\]/g, "\\$&")}"`;
}

export function term(field, value) {
  if (BY_PART.has(field) || (field === "url" && !/^https?:\/\//i.test(value))) {
    return `${field}:/^${value.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")}$/`;
  }
  return field in SIGILS && quoted(value) === value ? SIGILS[field] + value : `${field}:${quoted(value)}`;
}

export const joined = (selection, ...terms) => [...new Set([...selection.terms, ...terms])].join(" ");
export const postsOf = (q) => fresh({ q });
export const narrowed = (selection, ...terms) => postsOf(joined(selection, ...terms));

// An end that is undefined stays as the query has it, and one that is empty goes.
export function during(selection, ends) {
  const given = Object.entries(ends).filter(([, value]) => value !== undefined);
  const kept = selection.terms.filter((own) => !given.some(([name]) => own.toLowerCase().startsWith(`${name}:`)));
  return [...kept, ...given.filter(([, value]) => value).map(([name, value]) => `${name}:${value}`)].join(" ");
}

export const postAddress = (id) => fresh({ view: "post", id });
export const accountAddress = (id, handle) => fresh(id ? { view: "account", id } : { view: "account", handle });
