import { RedError, type Source } from '@red/core';
import { type ChangeLog, foldName, limits, throwIfCancelled, type ValueFormat } from '@red/core/internal';
import type { TypeCheck } from './check-types.js';
import { ColumnProfile } from './column-profile.js';
import { KeySearch } from './key-search.js';
import { readRecords, type SourceEnd, type SourceRecord, withPaths } from './read-records.js';

export interface ProfileOptions {
  /** The key's columns, by their names in the source. Unset, a key is looked for. */
  readonly key?: readonly string[] | undefined;
  /** Keeps every column as text, except those that hold objects or arrays. */
  readonly asText?: boolean | undefined;
  /** Stops after this many records. Unset, all are read. */
  readonly maxRecords?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: { readonly records: number }) => void) | undefined;
}

/** What the command knows of the table and its load. */
export interface LoadHints {
  /** The fields that date, order or delete records. A key may repeat where they differ. */
  readonly loadFields?: readonly string[] | undefined;
  /** Columns that have another name in the source, each with that name or path. */
  readonly from?: readonly (readonly [column: string, name: string])[] | undefined;
  /** The table's zone. */
  readonly timeZone?: string | undefined;
}

const recordsPerReport = 10_000;

/** The columns of one or more deliveries of a table, and their possible keys. */
export class SourceProfile {
  readonly columns: ColumnProfile[] = [];
  readonly keys: KeySearch;
  isChangeLog: boolean = false;
  /** The key's columns, if the source names them. */
  namedKey: readonly string[] | undefined;
  /** Without the deletions of a change log, which need not have a whole row. */
  records: number = 0;
  /** The records with too few or too many fields. A load rejects them, so their values do not matter. */
  malformed: number = 0;
  #read = 0;
  readonly #byName = new Map<string, number>();
  readonly #byFoldedName = new Map<string, number>();

  constructor(
    private readonly table: string,
    private readonly options: ProfileOptions & LoadHints,
    hash: (text: string) => bigint,
  ) {
    const positions = (names: readonly string[]): number[] => names.flatMap((name) => this.find(name) ?? []);
    const given = () => ({
      key: options.key && positions(options.key),
      loadFields: positions(options.loadFields ?? []),
    });
    this.keys = new KeySearch(this.columns, { table, given, hash });
  }

  /** The position of a column. As in a load, names match whatever their case. */
  find(name: string): number | undefined {
    return this.#byFoldedName.get(foldName(this.#columnName(name)));
  }

  #columnName(field: string): string {
    return this.options.from?.find(([, name]) => foldName(name) === foldName(field))?.[0] ?? field;
  }

  async read(source: Source): Promise<void> {
    const { asText, onProgress } = this.options;
    const log: ChangeLog | undefined = Object(source).changeLog;
    const controlFields = log ? [log.dateColumn, log.sequenceColumn, log.deleted.column].map(foldName) : [];
    const positionOf = (name: string, valueFormat: ValueFormat): number | undefined =>
      this.#byName.get(name) ??
      (controlFields.includes(foldName(name)) ? undefined : this.#addName(name, valueFormat));
    this.isChangeLog = log !== undefined;

    const end = await this.#eachRecord(source, ({ names, values, valueFormat, addsRow }) => {
      const positions = names.map((name) => positionOf(name, valueFormat));
      if (!values) this.malformed++;
      else {
        const isDeletion = log && String(values[names.indexOf(log.deleted.column)]) === log.deleted.value;
        const effect = isDeletion ? 'deletes' : addsRow === false ? 'changes' : 'adds';
        this.#addRecord(positions, values, valueFormat, effect);
      }
    });

    for (const name of end.header) positionOf(name, end.valueFormat);
    for (const column of this.columns) {
      column.finish(end.valueFormat);
      if (!asText) column.declared ??= end.typeOf?.(column.name);
    }
    this.namedKey ??= end.keyFields;
    this.keys.endDelivery();
    onProgress?.({ records: this.#read });
  }

  /** Reads the sources once more, and gives each check the values of its column. */
  async check(sources: readonly Source[], checks: readonly TypeCheck[]): Promise<void> {
    const byPosition = new Map<unknown, TypeCheck>(
      checks.map((each) => [this.columns.indexOf(each.profile), each]),
    );
    this.#read = 0;
    for (const source of sources) {
      await this.#eachRecord(source, ({ names, values = [], valueFormat }) => {
        for (const [index, name] of names.entries())
          byPosition.get(this.#byName.get(name))?.add(values[index], valueFormat, this.#read);
      });
    }
  }

  /** Gives each record with the values of the paths, and with a format that has the table's zone. */
  #eachRecord(source: Source, use: (record: SourceRecord) => void): Promise<SourceEnd> {
    const { key = [], asText, maxRecords, signal, onProgress, timeZone } = this.options;
    let zoned: readonly [given: ValueFormat, inZone: ValueFormat] | undefined;
    const inZone = (given: ValueFormat): ValueFormat => {
      if (zoned?.[0] !== given) zoned = [given, { ...given, timeZone: given.timeZone ?? timeZone }];
      return zoned[1];
    };
    const paths = (this.options.from ?? []).map(([, name]) => name).filter((name) => /[.[]/.test(name));
    const take = (record: SourceRecord): boolean => {
      throwIfCancelled(signal);
      if (++this.#read % recordsPerReport === 0) onProgress?.({ records: this.#read });
      use({ ...withPaths(record, paths), valueFormat: inZone(record.valueFormat) });
      return this.#read !== maxRecords;
    };
    // The key's names show which row is the header, and which sheet holds the table.
    const isKnownName = (name: string): boolean =>
      key.some((part) => foldName(this.#columnName(part)) === foldName(this.#columnName(name)));
    const expected = {
      isKnownName,
      knowsNoNames: key.length === 0,
      readsNumbers: !asText,
      tableName: this.table,
    };
    return readRecords(source, { signal, expected, take });
  }

  #addRecord(
    positions: readonly (number | undefined)[],
    fields: readonly unknown[],
    valueFormat: ValueFormat,
    effect: 'adds' | 'changes' | 'deletes',
  ): void {
    const values: unknown[] = [];
    for (const [index, position] of positions.entries()) {
      if (position === undefined) continue;
      // An event that leaves a value out still has the column.
      values[position] = this.isChangeLog ? (fields[index] ?? null) : fields[index];
      // A deletion may have stand-ins, which say nothing of the types.
      if (effect !== 'deletes') this.columns[position]?.add(values[position], valueFormat, this.#read);
    }
    if (effect !== 'deletes') this.records++;
    this.keys.add({ values, effect });
  }

  #addName(name: string, { formats = {} }: ValueFormat): number {
    let position = this.find(name);
    if (position === undefined) {
      if (this.columns.length === limits.columns)
        throw new RedError('LIMIT_EXCEEDED', `The source has more than ${limits.columns} columns.`);
      const column = new ColumnProfile(this.#columnName(name));
      column.format = Object.entries(formats).find(
        ([field]) => foldName(this.#columnName(field)) === foldName(column.name),
      )?.[1];
      position = this.columns.push(column) - 1;
      this.#byFoldedName.set(foldName(column.name), position);
    }
    this.#byName.set(name, position);
    return position;
  }
}

/** Reads the deliveries of one table. */
export async function profileSources(
  sources: readonly Source[],
  table: string,
  options: ProfileOptions & LoadHints,
): Promise<SourceProfile> {
  const { h64 } = await (await import('xxhash-wasm')).default();
  const profile = new SourceProfile(table, options, h64);
  for (const source of sources) await profile.read(source);
  return profile;
}
