// Usage: node service.cjs PORT
// A web service that sorts a catalogue, and answers with a compressed page of it.
const http = require("node:http");
const zlib = require("node:zlib");

const products = Array.from({ length: 2000 }, (_, id) => ({
  id,
  name: `product ${id}`,
  price: (id * 7919) % 1000,
}));
let requests = 0;

http
  .createServer((request, response) => {
    const shelf = requests++ % 10;
    const page = products
      .filter((product) => product.id % 10 === shelf)
      .sort((a, b) => a.price - b.price);
    response.end(zlib.gzipSync(JSON.stringify(page.slice(0, 50))));
  })
  .listen(Number(process.argv[2]), "127.0.0.1");
