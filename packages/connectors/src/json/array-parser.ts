import { type ErrorCode, RedError } from '@red/core';
import { type Advice, advise, countProperties, limits, remedy, repeatsProperty } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import { notUtf8 } from '../files/lines.js';
import type { Chunk } from '../files/open-content.js';
import { brokenJsonAdvice, isRecord, type JsonRow, jsonNumber, repeatedProperty } from './json-record.js';

const otherShape = advise`Set ${remedy.option('path')} to the property that holds the array of records, or to '*' if each property of an object is a record, or ${{ kind: 'reader', format: 'jsonLines' }} for one object a line`;

/** The limit on values in one record. A value such as `1,` takes far more memory than its two bytes in the file. */
const maxValues = 5_000_000;

/** The field for the name of a property that is a record. */
const keyField = '@key';

/** Gives a function that takes the document's chunks in turn, and returns the records that each completes. */
export async function openArrayParser(
  path: string | undefined,
  fileName: string | undefined,
): Promise<(chunk: Chunk) => JsonRow[]> {
  const { Tokenizer, TokenParser, TokenType } = await import('@streamparser/json');
  const tokenizer = new (class extends Tokenizer {
    protected override parseNumber(text: string): number {
      return jsonNumber(text) as number;
    }
  })();
  // The tokenizer's own decoder drops U+FEFF from within strings, and it has no option for that.
  Reflect.get(tokenizer, 'bufferedString').decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  const names = path?.split('.').filter((name) => name !== '*') ?? [];
  const isKeyed = path?.endsWith('*') ?? false;
  const opening = isKeyed ? TokenType.LEFT_BRACE : TokenType.LEFT_BRACKET;
  const arrayDepth = names.length;
  const parser = new TokenParser({ paths: [['$', ...names, '*'].join('.')], keepStack: false });
  const decoder = new TextDecoder('utf-8', { fatal: true });
  const fail = (code: ErrorCode, problem: string, advice: string | Advice, cause?: unknown): RedError =>
    fileError(code, { fileName }, problem, advice, cause);
  const noArray = (): RedError =>
    fail(
      'INVALID_JSON',
      path ? `there is no ${isKeyed ? 'object' : 'array'} at "${path}"` : 'it is empty or not an array',
      otherShape,
    );

  const records: JsonRow[] = [];
  const tokens = new RecordTokens();
  /** The last string at each level above the array. Before a bracket, that is the name of its property. */
  const lastStrings: unknown[] = [];
  let [count, depth, pendingBytes, pendingValues, found] = [0, 0, 0, 0, false];

  tokenizer.onToken = (parsed) => {
    const { token, value } = parsed;
    if (depth <= arrayDepth + 1) tokens.restart();
    tokens.add(value, token === TokenType.STRING);
    if (depth <= arrayDepth) {
      if (token === TokenType.STRING) lastStrings[depth] = value;
      if (token === opening && depth === arrayDepth)
        found ||= names.every((name, level) => lastStrings[level + 1] === name);
      if (arrayDepth === 0 && !found) throw noArray();
    }
    if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) {
      if (depth < arrayDepth) lastStrings[depth + 1] = undefined;
      if (++depth > arrayDepth + 2 + limits.jsonDepth) {
        const problem = `record ${count + 1} is nested deeper than ${limits.jsonDepth} levels`;
        throw fail('LIMIT_EXCEEDED', problem, 'Flatten it');
      }
    } else if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) depth--;
    if (token === TokenType.COMMA && ++pendingValues > maxValues) {
      const problem = `over ${maxValues} values pass before record ${count + 1} ends`;
      throw fail('LIMIT_EXCEEDED', problem, 'Split it');
    }
    parser.write(parsed);
  };
  parser.onValue = ({ value, key, parent }) => {
    if (Array.isArray(parent) === isKeyed) throw noArray();
    if (value === null) {
      [pendingBytes, pendingValues] = [0, 0];
      return;
    }
    if (!isKeyed && !isRecord(value))
      throw fail('INVALID_JSON', `item ${count + 1} is not an object`, otherShape);
    if (tokens.repeatsProperty(value)) {
      const { problem, advice } = repeatedProperty;
      throw fail('INVALID_JSON', `an object in record ${count + 1} ${problem}`, advice);
    }
    const fields: JsonRow = isRecord(value) ? value : { value };
    if (isKeyed && Object.hasOwn(fields, keyField) && fields[keyField] !== key)
      throw fail('INVALID_JSON', `record ${count + 1} has its own property "${keyField}"`, 'Rename it');
    records.push(isKeyed ? { [keyField]: key, ...fields } : fields);
    [count, pendingBytes, pendingValues] = [count + 1, 0, 0];
  };

  return ({ bytes, last }) => {
    if (pendingBytes > limits.recordBytes) {
      const problem = `over ${limits.recordBytes / 2 ** 20} MiB pass before record ${count + 1} ends`;
      throw fail('LIMIT_EXCEEDED', problem, 'Look there for a quote that is never closed');
    }
    pendingBytes += bytes.length;
    let text: string;
    try {
      text = decoder.decode(bytes, { stream: !last });
    } catch {
      throw notUtf8({ fileName });
    }
    try {
      tokenizer.write(text);
      if (last) tokenizer.end();
      if (last && !parser.isEnded) parser.end();
    } catch (error) {
      if (error instanceof RedError) throw error;
      // The library's message is not used, because it quotes the data.
      const problem = `the JSON is broken or cut off after ${count} records`;
      throw fail('INVALID_JSON', problem, brokenJsonAdvice, error);
    }
    if (last && !found) throw noArray();
    return records.splice(0);
  };
}

/** Symbols, so that the comma token differs from the string ",". */
const marks = new Map([...'{}[]:,'].map((mark) => [mark, Symbol(mark)]));

/** Keeps the tokens of one record, to detect a repeated property. The streaming parser silently keeps the last value. */
class RecordTokens {
  #tokens: unknown[] = [];
  #names = 0;

  restart(): void {
    this.#tokens = [];
    this.#names = 0;
  }

  add(value: unknown, isString: boolean): void {
    const isMark = !isString && typeof value === 'string';
    if (isMark && value === ':') this.#names++;
    this.#tokens.push(isMark ? marks.get(value) : value);
  }

  repeatsProperty(record: unknown): boolean {
    if (this.#names === countProperties(record)) return false;
    return repeatsProperty(this.#tokens.map(textOf).join(''), record);
  }
}

function textOf(token: unknown): string | undefined {
  if (typeof token === 'symbol') return token.description;
  return typeof token === 'string' ? JSON.stringify(token) : String(token);
}
