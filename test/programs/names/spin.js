// Spins in compiled JavaScript. Prints "ready" once the compiler has had time.

/** @param {number} n @returns {number} */
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

fibonacci(32);
require("fs").writeSync(1, "ready\n");
for (;;) fibonacci(30);
