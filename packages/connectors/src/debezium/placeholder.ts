import { createHash } from 'node:crypto';
import { hasFields } from './exact-numbers.js';

/** The UUID of version 3 that Java makes of bytes. */
function uuidOf(bytes: Buffer): string {
  const hash = createHash('md5').update(bytes).digest();
  hash[6] = ((hash[6] as number) & 0x0f) | 0x30;
  hash[8] = ((hash[8] as number) & 0x3f) | 0x80;
  return hash.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** Recognises the placeholder for an unavailable value, in the form that Debezium gives it for each type of column. */
export function placeholderTest(setting = '__debezium_unavailable_value'): (value: unknown) => boolean {
  const bytes = setting.startsWith('hex:') ? Buffer.from(setting.slice(4), 'hex') : Buffer.from(setting);
  const [text, base64] = [bytes.toString(), bytes.toString('base64')];
  const urlSafe = base64.replaceAll('+', '-').replaceAll('/', '_');
  // A list, because a Set would hash each long value.
  const texts: unknown[] = [text, base64, urlSafe, bytes.toString('hex'), JSON.stringify({ [text]: text })];
  const uuid = uuidOf(bytes);
  const numbers = [...new Int8Array(bytes)];

  return function isPlaceholder(value) {
    if (typeof value === 'string') return texts.includes(value);
    if (typeof value !== 'object' || value === null) return false;
    if (value instanceof Uint8Array) return bytes.equals(value);
    if (!Array.isArray(value))
      return hasFields(value) && value[text] === text && Object.keys(value).length === 1;
    if (value.length === numbers.length && numbers.every((number, at) => number === value[at])) return true;
    return value.length === 1 && (value[0] === uuid || texts.includes(value[0]));
  };
}
