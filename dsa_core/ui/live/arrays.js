const ARRAYS = { f4: Float32Array, f8: Float64Array, i4: Int32Array, i2: Int16Array, u1: Uint8Array };

// The numbers in a `typed_array` from Python. Any other array is returned as it is.
export function decode(array) {
  if (array.bdata === undefined) return array;
  const text = atob(array.bdata);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new ARRAYS[array.dtype](bytes.buffer);
}
