// Runs the Worker on workerd. Arguments: miniflare's folder, and a JSON object of settings.
const { Miniflare, convertV4MiniflareOptions } = require(`${process.argv[2]}/node_modules/miniflare`);

const { port, accessKeyId, secretAccessKey, ...worker } = JSON.parse(process.argv[3]);
const r2Buckets = { BUCKET: { id: "wheels", s3Credentials: { accessKeyId, secretAccessKey } } };
const options = convertV4MiniflareOptions({ host: "127.0.0.1", port, cf: false, modules: true, r2Buckets, ...worker });
const server = new Miniflare({ ...options, telemetry: { enabled: false } });
server.ready.then(() => console.log("ready"));
