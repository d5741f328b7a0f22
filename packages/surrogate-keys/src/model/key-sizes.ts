/**
 * Batch sizes and thresholds of a writer on Postgres. They change speed and memory, and never a result. Tests lower
 * them, so that a domain of three keys takes the same ways as one of millions.
 */
export const keySizes = {
  /** Keys that a writer resolves in one step. */
  batch: 250_000,
  /** A writer does not consider fetching the map before it has been asked for this many keys. */
  minKeysToFetch: 2_000,
  /** Looking one key up through the index takes about as long as fetching this much of the map's table. */
  tableBytesPerLookup: 500,
  /** Pages of the map's table that one statement fetches. */
  pagesPerFetch: 512,
  /** A writer holds at most this many keys. Their hash table then takes 256 MiB. */
  maxKeys: 31_000_000,
  /** The keys' text and UIDs beyond this many bytes go to a temporary file. */
  memoryBytes: 160 * 1024 * 1024,
};
