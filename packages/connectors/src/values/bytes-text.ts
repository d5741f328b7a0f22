/** Bytes as Postgres prints `bytea`, such as `\x01ff`, so that they give the same text from every source. */
export function bytesAsText(bytes: Uint8Array): string {
  return `\\x${Buffer.from(bytes).toString('hex')}`;
}
