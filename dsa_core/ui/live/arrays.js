const ARRAYS = { f4: Float32Array, f8: Float64Array, i4: Int32Array, i2: Int16Array, u1: Uint8Array };

// Browsers from before 2025 lack the quick way.
const fromBase64 = /** @type {any} */ (Uint8Array).fromBase64 ?? ((text) => {
  const letters = atob(text);
  return new Uint8Array(letters.length).map((_, i) => letters.charCodeAt(i));
});

// The numbers in a `typed_array` from Python. Any other array is returned as it is.
export function decode(array) {
  if (array.bdata === undefined) return array;
  const bytes = fromBase64(array.bdata);
  return new ARRAYS[array.dtype](bytes.buffer);
}
