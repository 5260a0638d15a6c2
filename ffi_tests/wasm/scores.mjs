// The wasm build gives the host's bits on the random models that ffi_tests leaves behind, and
// the pinned slopes and inverses.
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
  const outputs = mlat.mlat_model_output_count(model);
  const count = cases.length / WORD / (width + outputs);
  const [rows, expected] = [place(cases), cases.subarray(count * width * WORD)];
  const isInteger = mlat.mlat_model_takes_integers(model);

  const check = (score) => {
    const scores = place(Buffer.alloc(expected.length, 0xff));
    score(scores);
    assert.deepEqual(memory.subarray(scores, scores + expected.length), expected, name);
  };
  for (const backend of ["simd128", "scalar"]) {
    assert.equal(mlat.mlat_model_set_backend(model, place(Buffer.from(`${backend}\0`))), 0);
    const score = isInteger ? mlat.mlat_model_score_outputs_int : mlat.mlat_model_score_outputs;
    check((scores) => {
      for (let i = 0; i < count; i++) score(model, rows + i * width * WORD, width, scores + i * outputs * WORD, outputs);
    });
    if (!isInteger) check((scores) => mlat.mlat_model_score_outputs_batch(model, rows, count, width, scores, outputs));
  }
}
console.log(`${names.length} models give the host's bits`);

// tests/pinned/words.rs says what a line holds.
const pinned = new URL("../../tests/models/", import.meta.url);
const read = (name) => readFileSync(new URL(name, pinned));
const lines = (name) => `${read(name)}`.trim().split("\n").map((line) => line.split(" ").map((word) => parseInt(word, 16)));
const placeWords = (words) => place(new Uint8Array(Uint32Array.from(words).buffer));
const sloped = readdirSync(pinned).filter((name) => name.endsWith(".slopes"));
assert.ok(sloped.length > 0);
for (const name of sloped) {
  const [file, rows] = [read(name.replace("slopes", "mlat")), lines(name.replace("slopes", "txt"))];
  const [model, view] = [place(Buffer.alloc(MODEL_BYTES)), place(Buffer.alloc(MODEL_BYTES))];
  assert.equal(mlat.mlat_model_load(model, place(file), file.length), 0);
  const width = mlat.mlat_model_feature_count(model);
  const suffix = mlat.mlat_model_takes_integers(model) ? "_int" : "";
  lines(name).forEach((expected, line) => {
    const [row, found] = [placeWords(rows[line]), placeWords(expected.map(() => -1))];
    const score = found + (expected.length - 2) * WORD;
    assert.equal(mlat.mlat_model_output(model, line % mlat.mlat_model_output_count(model), view), 0);
    mlat[`mlat_model_slopes${suffix}`](view, row, width, found);
    mlat[`mlat_model_score${suffix}`](view, row, width, score);
    const wanted = suffix ? memory.readInt32LE(score) : memory.readFloatLE(score);
    mlat[`mlat_model_solve${suffix}`](view, row, width, line % width, wanted, score + WORD);
    assert.deepEqual([...new Uint32Array(memory.buffer, found, expected.length)], expected, name);
  });
}
console.log(`${sloped.length} models give the pinned slopes and inverses`);
