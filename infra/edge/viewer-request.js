// What a request means, in CloudFront, in `wheel-index serve` and in the Worker.
// CloudFront's runtime is ES 5.1 with a few additions, so this keeps to ES 5.1.

// The indexes behind this address, the outer one first. infra/modules/edge fills in this line, and
// so do the other two. Left as it is, it serves one index, with its aliases as HTML.
var INDEXES = [{ path: "/", aliases: [], projects: [] }];
// Whether pages of other sites may read the answers. The module makes it false for a private index.
var IS_PUBLIC = true;

var JSON_TYPES = [
  "application/vnd.pypi.simple.v1+json",
  "application/vnd.pypi.simple.latest+json",
];
var HTML_TYPES = [
  "application/vnd.pypi.simple.v1+html",
  "application/vnd.pypi.simple.latest+html",
  "text/html",
];
// Folders have dots too (0.11.2, rocm7.2), so only a known ending makes a file.
var FILE =
  /\.(whl|metadata|attestation|html|json|txt|gz|tgz|zip|xz|zst|bz2|tar|sha256|sig|asc|log|sh|md|xml|ya?ml|css|js|ico|png|svg|pdf)$/i;
var CHANNEL = /^(nightly|stable|[0-9a-f]{40}|[0-9a-f]{64})$/;
// Not v1 or 2024, which in a shared bucket are more likely someone else's folders.
var VERSION =
  /^v?(\d+(?:!|%21))?(\d+(?:\.\d+)+|\d{5,})(?:[._-]?(alpha|beta|preview|pre|rc|a|b|c)[._-]?(\d*))?(?:[._-]?(post|rev|r)[._-]?(\d*))?$/;
var STAGES = { alpha: "a", beta: "b", preview: "rc", pre: "rc", c: "rc" };
// From git's seven digits on, which spares a100. 20260101 and 2026b12 are versions.
var SHORT_HASH = /^(?!\d+([ab]\d\d?)?$)[0-9a-f]{7,63}$/i;
var QUALITY = /;\s*q\s*=\s*([0-9]*\.?[0-9]+)/;

function handler(event) {
  var request = event.request;
  var uri = request.uri;
  if (IS_PUBLIC && request.method === "OPTIONS") {
    // A browser's preflight, as for a Range. It fails on a redirect or a 404, so every path passes.
    return answer(204, "No Content", {
      "access-control-allow-headers": { value: "*" },
      "access-control-max-age": { value: "86400" },
    });
  }
  if (isHidden(uri)) {
    return answer(404, "Not Found", {});
  }
  if (!isFile(uri)) {
    var json = wantsJson(request.headers.accept);
    var folder = respell(withSlashes(uri), json);
    var place = locate(folder);
    if (isUnderShortHash(place)) {
      return refuseShortHash(place.index, json);
    }
    if (folder !== uri) {
      return answer(301, "Moved Permanently", { location: { value: folder } });
    }
    uri += json && hasJson(place) && !isUvAtRoot(request, place) ? "index.json" : "index.html";
  }
  request.uri = uri.replace(/\+/g, "%2B"); // S3 would read a plus as a space
  return request;
}

// These answers follow Accept and the config, so no cache may keep one.
function answer(status, description, headers) {
  headers["cache-control"] = { value: "no-store" };
  if (IS_PUBLIC) {
    headers["access-control-allow-origin"] = { value: "*" };
  }
  return { statusCode: status, statusDescription: description, headers: headers };
}

// The index that a folder is in, and the names of the folders from there down.
function locate(folder) {
  var index = INDEXES.filter(function (each) {
    return folder.indexOf(each.path) === 0;
  }).pop();
  return { index: index, names: folder.slice(index.path.length).split("/").slice(0, -1) };
}

function has(list, item) {
  return list.indexOf(item) >= 0;
}

function withSlashes(path) {
  // One leading slash only: a browser takes `//host` and `/\host` for another site.
  return ("/" + path + "/").replace(/[\/\\]+/g, "/");
}

function isHidden(uri) {
  // Byte by byte, since decodeURIComponent throws on a malformed escape. Only ASCII can spell a
  // hidden path, and on any other character njs's replace may throw or never end.
  var decoded = uri.replace(/%[0-7][0-9a-f]/gi, function (escaped) {
    return String.fromCharCode(parseInt(escaped.slice(1), 16));
  });
  var path = withSlashes(decoded);
  return locate(path).names[0] === "_state" || /\/\.\.?\//.test(path);
}

// A branch may be named like a file: fix.js.
function isFile(uri) {
  var below = locate(withSlashes(uri)).names.join("/");
  return FILE.test(uri) && !/^branch\/(?!index\.(html|json)$)[^\/]+$/.test(below);
}

// How many of the names make up an index URL. Null for a folder that may be someone else's.
function channelDepth(place) {
  var first = place.names[0];
  var aliases = place.index.aliases;
  if (first === undefined) {
    return 0;
  }
  if (first === "branch") {
    return place.names.length > 1 ? 2 : null;
  }
  if (CHANNEL.test(first) || VERSION.test(first) || has(aliases, first)) {
    return 1;
  }
  return first === "simple" && has(aliases, ".") ? 0 : null;
}

// The folder as the indexer spells it: in lower case, its version normalised, with no simple/.
function respell(folder, json) {
  var lower = folder.replace(/%[0-9A-F]{2}|[A-Z]/g, function (found) {
    return found.length > 1 ? found : found.toLowerCase();
  });
  var place = locate(lower);
  var names = place.names;
  var depth = channelDepth(place);
  if (depth === null) {
    return folder;
  }
  if (depth === 1 && VERSION.test(names[0])) {
    names[0] = normalised(VERSION.exec(names[0]));
  }
  // A last simple/ may be a project of that name. For an installer, it is.
  var last = names.length - 1;
  var isProject = json || has(place.index.projects, "simple");
  if (last > depth && names[last - 1] === "simple") {
    names.splice(last - 1, 1);
  } else if (last >= depth && names[last] === "simple" && !isProject) {
    names.pop();
  }
  return withSlashes(place.index.path + names.join("/"));
}

function normalised(version) {
  var pre = version[3] ? (STAGES[version[3]] || version[3]) + (version[4] || 0) : "";
  var post = version[5] ? ".post" + (version[6] || 0) : "";
  return (version[1] || "") + (version[2] + pre + post).replace(/(^|\D)0+(?=\d)/g, "$1");
}

// The folder alone may be a project, such as ed25519. Installers ask for one below it.
function isUnderShortHash(place) {
  return place.names.length > 1 && SHORT_HASH.test(place.names[0]) && channelDepth(place) === null;
}

// After a 404, uv would install the main index's release. It stops at a 400, and prints this JSON.
function refuseShortHash(index, json) {
  var title = "Not a full commit hash";
  var advice = "Give all 40 or 64 digits. git rev-parse prints them, and every build is listed at ";
  var builds = index.path + "builds/";
  var type = json ? "application/problem+json" : "text/html; charset=utf-8";
  var response = answer(400, title, { "content-type": { value: type } });
  response.body = json
    ? JSON.stringify({ title: title, detail: advice + builds })
    : '<!DOCTYPE html><html lang="en"><meta name="viewport" content="width=device-width">' +
      ("<title>" + title + "</title><h1>" + title + "</h1>") +
      ("<p>" + advice + '<a href="' + builds + '">' + builds + "</a>");
  return response;
}

// Any folder but these may be someone else's HTML, with no index.json beside it. That goes for an
// alias's folder too, so there only the projects that the config names are sure to be the index's.
function hasJson(place) {
  var names = place.names;
  if (names.length === 0) {
    return true;
  }
  var isProject = has(place.index.projects, names[names.length - 1]);
  if (has(place.index.aliases, names[0])) {
    return names.length === 1 || isProject;
  }
  if (has(place.index.aliases, ".") && names.length === 1 && isProject) {
    return true;
  }
  return /^\d/.test(names[0]) || channelDepth(place) > 0;
}

// At a channel's root only the HTML has every variant, and uv takes none of them unasked.
function isUvAtRoot(request, place) {
  var agent = request.headers["user-agent"];
  // A version of one short number, as in /7/, has no depth: its folder is not respelt.
  var depth = channelDepth(place) || (/^\d/.test(place.names[0]) ? 1 : 0);
  return agent && /^uv\//.test(agent.value) && place.names.length === depth + 1;
}

function wantsJson(accept) {
  var lines = accept ? accept.multiValue || [accept] : [];
  var offers = lines
    .map(function (line) {
      return line.value.toLowerCase();
    })
    .join(",")
    .split(",");
  var json = bestQuality(offers, JSON_TYPES);
  return json > 0 && json >= bestQuality(offers, HTML_TYPES);
}

function bestQuality(offers, types) {
  return offers.reduce(function (best, offer) {
    if (types.indexOf(offer.split(";")[0].trim()) < 0) {
      return best;
    }
    var quality = QUALITY.exec(offer);
    return Math.max(best, quality ? parseFloat(quality[1]) : 1);
  }, 0);
}
