import { defineTable, RedError, type Source, type TableDefinition } from '@red/core';
import {
  type Advice,
  advise,
  callbackOption,
  checkInput,
  foldName,
  remedy,
  signalOption,
} from '@red/core/internal';
import { z } from 'zod';
import { type ProfileOptions, profileSource, type SourceProfile } from './profile-source.js';

/** The options of `inferTable`. */
export interface InferOptions extends ProfileOptions {
  /** The table's name. Unset, it is derived from the file's name. */
  readonly name?: string | undefined;
  /** Keeps every column as text, except those that hold objects or arrays. */
  readonly asText?: boolean | undefined;
}

const optionsSchema = z.strictObject({
  name: z.string().min(1).optional(),
  key: z.array(z.string()).min(1).optional(),
  asText: z.boolean().optional(),
  maxRecords: z.int().min(1).optional(),
  signal: signalOption,
  onProgress: callbackOption,
});

const keyLikeName = /(?:^|[\W_])(?:id|key|code|no|nr|number|sku|uuid)$/i;
const maxKeyColumns = 3;

/**
 * Proposes a definition, as plain data, for a person to check and keep. It touches no database.
 *
 * @example console.log(await inferTable(csv('customers.csv')));
 */
export async function inferTable(source: Source, options: InferOptions = {}): Promise<TableDefinition> {
  checkInput(optionsSchema, options, 'The options of inferTable()');
  // A repeatable source is a CSV file: its header has all the names, and no value is nested.
  const headerIsEnough = options.asText && options.key && Object(source).repeatable;
  const profile = await profileSource(source, headerIsEnough ? { ...options, maxRecords: 1 } : options);
  if (profile.columns.size === 0)
    throw cannotInfer('the source has no columns', 'Check that it is not empty');
  const key = options.key?.map((name) => headerName(profile, name)) ?? findKey(profile);

  const names = new Map([...profile.columns.keys()].map((name, index) => [name, columnName(name, index)]));
  const columns = [...profile.columns].map(([from, { type: fitting, present }]) => {
    const type = options.asText && fitting !== 'json' ? 'text' : fitting;
    const name = names.get(from) as string;
    const optional = present < profile.records && !key.includes(from);
    const extras = { ...(name !== from && { from }), ...(optional && { optional }) };
    return [name, Object.keys(extras).length > 0 ? { type, ...extras } : type] as const;
  });
  const definition = {
    name: options.name ?? tableName(source.fileName),
    key: key.map((name) => names.get(name) as string),
    columns: Object.fromEntries(columns),
  };
  defineTable(definition);
  return definition;
}

function headerName({ columns }: SourceProfile, wanted: string): string {
  const name = [...columns.keys()].find((each) => foldName(each) === foldName(wanted));
  if (name === undefined)
    throw cannotInfer(`the source has no column "${wanted}"`, advise`Check ${remedy.option('key')}`);
  return name;
}

/** A unique column with a name such as `id`. If there is none, the fewest leading columns that are unique together. */
function findKey({ columns, sample }: SourceProfile): string[] {
  const textsOf = (name: string): string[] => sample.map((record) => String(record.get(name) ?? '').trim());
  const usable = [...columns]
    .filter(([name, { type }]) => type !== 'json' && type !== 'double' && !textsOf(name).includes(''))
    .map(([name]) => name);
  function isUnique(names: readonly string[]): boolean {
    const texts = names.map(textsOf);
    return (
      new Set(sample.map((_, row) => JSON.stringify(texts.map((all) => all[row])))).size === sample.length
    );
  }
  const key = [
    ...usable.filter((name) => keyLikeName.test(name) || /[a-z]I[dD]$/.test(name)).map((name) => [name]),
    ...usable.slice(0, maxKeyColumns).map((_, index) => usable.slice(0, index + 1)),
  ].find(isUnique);
  if (!key)
    throw cannotInfer('no column is found that tells the records apart', advise`Set ${remedy.option('key')}`);
  return key;
}

function isDefinable(table: string, column: string): boolean {
  try {
    defineTable({ name: table, key: [column], columns: { [column]: 'text' } });
    return true;
  } catch {
    return false;
  }
}

/** The source's own name, unless RED or Postgres cannot take it. */
function columnName(name: string, index: number): string {
  return isDefinable('t', name) ? name : `${words(name) || 'column'}_${index + 1}`;
}

/** `customers_2026-03-01.csv.gz` gives `customers`: the date and the endings differ between deliveries. */
function tableName(fileName: string = ''): string {
  const name = words(fileName.replace(/\.[a-z]+(?:\.gz)?$|\d[\dTZ_.:-]{4,}[\dZ]/gi, ' ')) || 'source';
  return isDefinable(name, 'id') ? name : `${name}_table`;
}

function words(text: string): string {
  const withoutAccents = text.normalize('NFD').replace(/\p{M}/gu, '');
  return (withoutAccents.toLowerCase().match(/[a-z\d]+/g) ?? []).join('_').slice(0, 50);
}

function cannotInfer(problem: string, advice: string | Advice): RedError {
  return new RedError('CANNOT_INFER', advise`No table can be proposed: ${problem}. ${advice}.`);
}
