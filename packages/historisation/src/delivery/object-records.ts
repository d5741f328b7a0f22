import { RedError } from '@red/core';
import {
  type ByteBlock,
  byteBlock,
  type FieldFinder,
  FoundFields,
  fieldKinds,
  indexOfByte,
  limits,
  parseJson,
  type RecordBatch,
  valueAsJson,
} from '@red/core/internal';
import { ByteList } from './byte-list.js';
import { type Received, textOf } from './delivery.js';
import { BatchBuilder } from './spool.js';

const separator = '\x1f';
/** Marks a field that holds JSON. By itself, it stands for a property that the object lacks. */
const tag = '\x1e';
/** A control character, a quote, a backslash or a surrogate. */
const needsJson = /[^ !#-[\]-\ud7ff\ue000-\uffff]/;

const plainAscii = new Uint8Array(0x80).map((_, code) => Number(!needsJson.test(String.fromCharCode(code))));
const [separatorByte, tagByte] = [separator.charCodeAt(0), tag.charCodeAt(0)];
const [quote, comma, openBrace, closeBrace] = [0x22, 0x2c, 0x7b, 0x7d] as const;
/** In place of a value, for a property that the object lacks. */
const absent = Symbol('absent');

function writeField(builder: BatchBuilder, value: unknown): void {
  if (typeof value === 'string') {
    if (builder.writeAscii(value, plainAscii)) return;
    if (!needsJson.test(value)) {
      builder.write(value);
      return;
    }
  }
  builder.writeByte(tagByte);
  if (value !== absent) builder.write(valueAsJson(value));
}

/** Writes the field at this place of a partial record. */
export function writeValue(builder: BatchBuilder, place: number, value: unknown): void {
  if (place > 0) builder.writeByte(separatorByte);
  writeField(builder, value === undefined ? absent : value);
}

/** The same for a string that is still UTF-8. */
export function writeText(
  builder: BatchBuilder,
  place: number,
  bytes: Buffer,
  start: number,
  end: number,
): void {
  if (place > 0) builder.writeByte(separatorByte);
  if (!builder.copyAscii(bytes, start, end, plainAscii))
    writeField(builder, bytes.toString('utf8', start, end));
}

function valueIn(field: string): unknown {
  if (field[0] !== tag) return field;
  return field === tag ? undefined : parseJson(field.slice(1));
}

/**
 * Writes objects as lines of fields and reads them back, so that they take the same way through a load as the lines
 * of a file. The header is every property name seen so far. JSON would be twice as long, and twice as slow.
 */
export class ObjectRecords {
  readonly header: string[] = [];
  readonly #places = new Map<string, number>();
  readonly #memberStarts: ByteBlock[] = [];
  readonly #json = new ByteList();
  readonly #blocks = new WeakMap<Buffer, ByteBlock>();
  /** The record that is being written, by place. An object without properties has one field. */
  readonly #values: unknown[] = [absent];

  /** With `isPartial`, a property that is `undefined` counts as lacking. Otherwise it is NULL. */
  constructor(private readonly isPartial: boolean) {}

  /** Writes the fields of an object, and leaves the builder's record open. */
  write(builder: BatchBuilder, record: unknown, line: number): void {
    if (typeof record !== 'object' || record === null || Array.isArray(record)) {
      throw new RedError('SOURCE_FAILED', `Record ${line} is not an object. History is unchanged.`, {
        details: { line },
      });
    }
    const { header } = this;
    const values = this.#values;
    for (let place = 0; place < values.length; place++) values[place] = absent;
    let place = -1;
    for (const name in record) {
      // biome-ignore lint/suspicious/noPrototypeBuiltins: V8 makes this form free within for-in, but not Object.hasOwn.
      if (!Object.prototype.hasOwnProperty.call(record, name)) continue;
      place = name === header[place + 1] ? place + 1 : this.#placeOf(name, line);
      const value = (record as Record<string, unknown>)[name];
      values[place] = value === undefined && this.isPartial ? absent : value;
    }
    this.#writeValues(builder, line);
  }

  /** The same for a row of columns, which have a value for every name. `places` comes from `declare`. */
  writeRow(
    builder: BatchBuilder,
    columns: readonly ArrayLike<unknown>[],
    places: readonly number[],
    index: number,
    line: number,
  ): void {
    const values = this.#values;
    for (let column = 0; column < columns.length; column++)
      values[places[column] as number] = (columns[column] as ArrayLike<unknown>)[index];
    this.#writeValues(builder, line);
  }

  textOf(record: unknown, line: number): string {
    const builder = new BatchBuilder();
    this.write(builder, record, line);
    builder.endRecord(line);
    return textOf(builder.takeBatch(), 0);
  }

  /** Adds names that the source has, whether or not a record had them, and gives their places. */
  declare(names: readonly string[]): number[] {
    return names.map((name) => this.#placeOf(name, 1));
  }

  /** How a load reads the lines back. */
  readers(): Omit<Received, 'checksum' | 'valueFormat'> {
    const finder = (): FieldFinder => this.finder();
    return {
      header: this.header,
      dialect: 'objects',
      fields: Object.assign((text: string) => this.fields(text), { finder }),
      finder,
      original: (text) => {
        const record = this.asJson(text);
        return { record, fields: () => record };
      },
      originalAt: (batch, index) => this.jsonAt(batch, index),
    };
  }

  /** A property that the object lacks is `undefined`. */
  fields(text: string): unknown[] {
    const fields = text.split(separator);
    return this.header.map((_, place) => valueIn(fields[place] ?? tag));
  }

  /** Its frame is that of `asJson`. */
  finder(): FieldFinder {
    const found = new FoundFields(this.header.length);
    function find(block: ByteBlock, recordStart: number, end: number): boolean {
      let at = recordStart;
      for (let place = 0; place < found.width; place++, at++) {
        const start = at;
        if (start < end) at = indexOfByte(block.view, separatorByte, start, end);
        const isTagged = start < at && block.bytes[start] === tagByte;
        if (start > end || (isTagged && at === start + 1)) found.set(place, fieldKinds.absent, start, start);
        else if (isTagged) found.setJson(place, block, start + 1, at);
        else found.set(place, fieldKinds.quoted, start, at);
      }
      return true;
    }
    const before = this.#memberStarts.map(
      (start, place) => (place === 0 ? '{' : ',') + start.bytes.toString(),
    );
    return { found, find, frame: { before, end: '}', delimiter: ',' } };
  }

  asJson(text: string): string {
    const block = byteBlock(Buffer.from(text));
    return this.#jsonOf(block, 0, block.bytes.length);
  }

  /** The same for a record that is still bytes. */
  jsonAt({ bytes, starts, ends }: RecordBatch, index: number): string {
    let block = this.#blocks.get(bytes);
    if (!block) {
      block = byteBlock(bytes);
      this.#blocks.set(bytes, block);
    }
    return this.#jsonOf(block, starts[index] as number, ends[index] as number);
  }

  #jsonOf(block: ByteBlock, recordStart: number, end: number): string {
    const json = this.#json;
    json.writeByte(openBrace);
    for (let place = 0, start = recordStart; start <= end; place++) {
      const after = indexOfByte(block.view, separatorByte, start, end);
      const isTagged = start < after && block.bytes[start] === tagByte;
      if (!isTagged || after > start + 1) {
        const name = this.#memberStarts[place] as ByteBlock;
        if (json.length > 1) json.writeByte(comma);
        json.writeBytes(name, 0, name.bytes.length);
        if (!isTagged) json.writeByte(quote);
        json.writeBytes(block, isTagged ? start + 1 : start, after);
        if (!isTagged) json.writeByte(quote);
      }
      start = after + 1;
    }
    json.writeByte(closeBrace);
    const { length } = json;
    json.length = 0;
    return json.roomFor(0).toString('utf8', 0, length);
  }

  #writeValues(builder: BatchBuilder, line: number): void {
    const values = this.#values;
    for (let place = 0; place < values.length; place++) {
      if (place > 0) builder.writeByte(separatorByte);
      writeField(builder, values[place]);
    }
    if (builder.recordLength > limits.recordBytes)
      throw tooLarge(`Record ${line} is over ${limits.recordBytes} bytes`, line);
  }

  #placeOf(name: string, line: number): number {
    const known = this.#places.get(name);
    if (known !== undefined) return known;
    if (this.header.length === limits.columns)
      throw tooLarge(`The records have over ${limits.columns} properties`, line);
    this.#places.set(name, this.header.length);
    this.#memberStarts.push(byteBlock(Buffer.from(`${JSON.stringify(name)}:`)));
    return this.header.push(name) - 1;
  }
}

function tooLarge(what: string, line: number): RedError {
  return new RedError('LIMIT_EXCEEDED', `${what}. History is unchanged.`, { details: { line } });
}
