// What CloudFront's runtime gives a function and QuickJS lacks, as far as infra/edge/ uses it.

// cloudfront_function.py defines `python`. Values cross as JSON, since a bare string ends at a NUL.
function ask(name, text) {
  const reply = JSON.parse(python(name, JSON.stringify(text)));
  if ("error" in reply) {
    throw new Error(reply.error);
  }
  return reply.value;
}

const modules = {
  cloudfront: { kvs: () => ({ exists: async (key) => ask("exists", key) }) },
  crypto: {
    createHash: (algorithm) => ({
      update: (text) => ({ digest: (encoding) => ask(`${algorithm} as ${encoding}`, text) }),
    }),
  },
};

const Buffer = { from: (text, encoding) => ({ toString: () => ask(`from ${encoding}`, text) }) };

// Python cannot await a promise, so it reads this once no job is pending.
var outcome = JSON.stringify({ error: "its promise never settled" });

async function run(event) {
  try {
    outcome = JSON.stringify({ result: await handler(JSON.parse(event)) });
  } catch (error) {
    outcome = JSON.stringify({ error: String(error) });
  }
}
