// The wasm build gives the host's bits on the random models that ffi_tests leaves behind.
// Usage: node scores.mjs monolattice.wasm FOLDER
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";

const [modulePath, folder] = process.argv.slice(2);
const { instance } = await WebAssembly.instantiate(readFileSync(modulePath));
const mlat = instance.exports;
mlat.memory.grow(256);
const memory = Buffer.from(mlat.memory.buffer);
const WORD = 4;
const MODEL_BYTES = 2048;

let free = mlat.__heap_base.value;
function place(bytes) {
  const start = free;
  memory.set(bytes, start);
  free += Math.ceil(bytes.length / 8) * 8;
  return start;
}

const names = readdirSync(folder).filter((name) => name.endsWith(".cases"));
assert.ok(names.length > 0);
for (const name of names) {
  const file = readFileSync(`${folder}/${name.replace("cases", "mlat")}`);
  const cases = readFileSync(`${folder}/${name}`);
  const model = place(Buffer.alloc(MODEL_BYTES));
  assert.equal(mlat.mlat_model_load(model, place(file), file.length), 0);
  const width = mlat.mlat_model_feature_count(model);
  const count = cases.length / WORD / (width + 1);
  const [rows, expected] = [place(cases), cases.subarray(count * width * WORD)];
  const isInteger = mlat.mlat_model_takes_integers(model);

  const check = (score) => {
    const scores = place(Buffer.alloc(expected.length, 0xff));
    score(scores);
    assert.deepEqual(memory.subarray(scores, scores + expected.length), expected, name);
  };
  for (const backend of ["simd128", "scalar"]) {
    assert.equal(mlat.mlat_model_set_backend(model, place(Buffer.from(`${backend}\0`))), 0);
    const score = isInteger ? mlat.mlat_model_score_int : mlat.mlat_model_score;
    check((scores) => {
      for (let i = 0; i < count; i++) score(model, rows + i * width * WORD, width, scores + i * WORD);
    });
    if (!isInteger) check((scores) => mlat.mlat_model_score_batch(model, rows, count, width, scores));
  }
}
console.log(`${names.length} models give the host's bits`);
