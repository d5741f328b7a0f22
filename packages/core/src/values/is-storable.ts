/** Text in Postgres can hold neither NUL nor half a surrogate pair. */
export function isStorable(text: string): boolean {
  return !text.includes('\0') && text.isWellFormed();
}

/** Replaces the characters that Postgres cannot store. For text that must not be refused, such as a log message. */
export function madeStorable(text: string): string {
  return text.toWellFormed().replaceAll('\0', '\ufffd');
}
