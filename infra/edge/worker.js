// A Cloudflare Worker that serves an index from the R2 binding BUCKET, below the variable PREFIX.
// `wheel-index worker` prints this file, then private.js and viewer-request.js, which decide what a
// request means.
import { Buffer } from "node:buffer";
import crypto from "node:crypto";

// The config and the tokens come from the bucket, so a change of either needs no deploy.
const KEPT_MILLISECONDS = 5000;
const LONGEST_KEY_BYTES = 1024;
const SEAL = /(^|\/)_sealed\/[0-9a-f]+\/[0-9a-f]{64}\//;
const BUILT = /\.(whl|tar\.gz)$/;

let known = { expires: 0 };
// What private.js takes from CloudFront.
const cf = { kvs: () => ({ exists: async (digest) => Object.hasOwn(known.tokens, digest) }) };

export default {
  async fetch(request, env) {
    const prefix = (env.PREFIX ?? "").replace(/^\/+|\/+$/g, "");
    const bucket = {
      head: (key) => env.BUCKET.head(prefix ? `${prefix}/${key}` : key),
      get: (key, options) => env.BUCKET.get(prefix ? `${prefix}/${key}` : key, options),
      mayHold: (key) => Buffer.byteLength(`${prefix}/${key}`) <= LONGEST_KEY_BYTES,
    };
    const uri = new URL(request.url).pathname;
    if (Date.now() > known.expires) {
      known = await readSettings(bucket);
    }
    const isUp = Boolean(known.indexes);
    const unkept = { status: isUp ? 200 : 503, headers: { "cache-control": "no-store" } };
    if (uri === "/_health") {
      return Response.json({ server: "worker", ok: isUp }, unkept);
    }
    if (!isUp) {
      // It may prove to be private, so nothing is served until its config says.
      return new Response("This bucket has no index yet. Run `wheel-index reindex`.\n", unkept);
    }
    return withCommonHeaders(await respond(request, uri, bucket));
  },
};

async function readSettings(bucket) {
  const readJson = async (key) => (await bucket.get(key))?.json();
  const configOf = async (path) => (await readJson(`${path.slice(1)}index.json`))?._settings;
  const config = await configOf("/");
  if (!config) {
    return { expires: 0 };
  }
  const paths = config.nested.map((name) => `/${name}/`);
  const nested = await Promise.all(paths.map(configOf));
  return {
    expires: Date.now() + KEPT_MILLISECONDS,
    indexes: [indexOf("/", config), ...paths.map((path, n) => indexOf(path, nested[n]))],
    isPublic: !config.private,
    // Tokens guard a whole address, so a public one must leave a private index's folder out.
    closed: paths.filter((_, n) => !config.private && (nested[n]?.private ?? true)),
    tokens: (config.private && (await readJson("_state/tokens.json"))?.data.tokens) || {},
  };
}

function indexOf(path, config) {
  const named = config && [config.project, config.shared, config.nightly.projects, config.releases.projects];
  return { path, aliases: Object.keys(config?.aliases ?? {}), projects: (named ?? []).flat().filter(Boolean) };
}

async function respond(request, uri, bucket) {
  INDEXES = known.indexes;
  IS_PUBLIC = known.isPublic;
  const { closed } = known;
  const methods = IS_PUBLIC ? ["GET", "HEAD", "OPTIONS"] : ["GET", "HEAD"];
  if (!methods.includes(request.method)) {
    return new Response(null, { status: 405, headers: { allow: methods.join(", ") } });
  }
  const headers = Object.fromEntries([...request.headers].map(([name, value]) => [name, { value }]));
  const event = { request: { method: request.method, uri, headers } };
  const result = await (IS_PUBLIC ? route(event) : handler(event));
  if (result.statusCode) {
    const returned = Object.entries(result.headers).map(([name, { value }]) => [name, value]);
    return new Response(result.body, { status: result.statusCode, headers: returned });
  }
  const key = keyOf(result.uri);
  const mayExist = key && bucket.mayHold(key) && !closed.some((path) => `/${key}`.startsWith(path));
  const response = (mayExist && (await file(request, key, bucket))) || (await missingPage(bucket));
  response.headers.set("vary", BUILT.test(key) ? "Origin" : "Accept, Accept-Encoding, Origin, User-Agent");
  return response;
}

function keyOf(uri) {
  try {
    return decodeURIComponent(uri.slice(1));
  } catch {
    return ""; // a malformed escape names no key
  }
}

// The answer for a key, or null if the bucket lacks it.
async function file(request, key, bucket) {
  const asked = request.headers;
  const looksFirst = request.method === "HEAD" || asked.has("range") || asked.has("if-none-match");
  let object = await (looksFirst ? bucket.head(key) : bucket.get(key));
  if (!object) {
    return null;
  }
  const headers = new Headers({ etag: object.httpEtag, "accept-ranges": "bytes" });
  object.writeHttpMetadata(headers);
  headers.set("last-modified", object.uploaded.toUTCString());
  if (SEAL.test(key)) {
    headers.set("cache-control", "public, max-age=31536000, immutable");
  }
  // Cloudflare makes the ETag weak when it compresses a page.
  if (asked.get("if-none-match")?.includes(object.httpEtag)) {
    return new Response(null, { status: 304, headers });
  }
  const validators = [null, object.httpEtag, headers.get("last-modified")];
  const range = validators.includes(asked.get("if-range")) ? rangeOf(asked.get("range"), object.size) : undefined;
  if (range?.length <= 0) {
    return new Response(null, { status: 416, headers: { "content-range": `bytes */${object.size}` } });
  }
  if (range) {
    headers.set("content-range", `bytes ${range.offset}-${range.offset + range.length - 1}/${object.size}`);
  }
  headers.set("content-length", range?.length ?? object.size);
  if (looksFirst && request.method === "GET") {
    object = await bucket.get(key, { range, onlyIf: { etagMatches: object.etag } });
    if (!object?.body) {
      return file(request, key, bucket); // it has changed between the two reads
    }
  }
  return new Response(object.body, { status: range ? 206 : 200, headers, encodeBody: "manual" });
}

// One range of bytes. Like S3, this passes over a header that asks for several, or is malformed.
function rangeOf(header, size) {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header) ?? [];
  if (!(first || last) || (first && last && Number(last) < Number(first))) {
    return undefined;
  }
  const offset = first ? Number(first) : Math.max(size - last, 0);
  return { offset, length: (first && last ? Math.min(Number(last) + 1, size) : size) - offset };
}

async function missingPage(bucket) {
  const headers = { "content-type": "text/html; charset=utf-8", "cache-control": "no-cache" };
  return new Response((await bucket.get("index.404.html"))?.body, { status: 404, headers });
}

function withCommonHeaders(response) {
  response.headers.set("x-content-type-options", "nosniff");
  if (IS_PUBLIC) {
    response.headers.set("access-control-allow-origin", "*");
    response.headers.set("access-control-expose-headers", "*");
  } else {
    response.headers.set("cache-control", "private, no-cache");
  }
  return response;
}

