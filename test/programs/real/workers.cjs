// Compiled code, a worker and a child. Starts at a line on stdin, and ends when stdin does.
const { execSync } = require("node:child_process");
const { Worker, isMainThread, parentPort } = require("node:worker_threads");

function churn() {
  let length = 0;
  for (let i = 0; i < 1e6; i++) {
    length += JSON.stringify({ i, list: [i, i / 2] }).length;
  }
  return length;
}

if (isMainThread) {
  process.stdin.once("data", () => {
    new Worker(__filename).once("message", (length) => {
      process.stdout.write(`${length} ${churn()} ${execSync("echo child")}done\n`);
    });
  });
} else {
  parentPort.postMessage(churn());
}
