import { posix } from 'node:path';
import { unpacksTooLarge } from '../files/file-error.js';
import { type Calculation, calculationOf } from './calculation.js';
import { type NumberFormat, numberFormat } from './number-formats.js';
import { openZip } from './open-zip.js';
import { readSheet, type SheetRow } from './read-sheet.js';
import { isTrue, RichText, readXml, type XmlListener } from './read-xml.js';

export interface Sheet {
  readonly name: string;
  readonly hidden: boolean;
  rows(): Promise<SheetRow[]>;
}

type ReadPart = (path: string, listener: XmlListener) => Promise<void>;

interface Relationship {
  readonly id: string | undefined;
  readonly type: string;
  readonly path: string;
}

/**
 * The worksheets of an xlsx file, in the order of their tabs. RED reads the cells itself, because read-excel-file
 * makes error cells empty, turns 09:30 into 09:29:59.999 and drops the leading zeros of a format.
 */
export async function openWorkbook(
  zip: Buffer,
  { fileName, maxDecompressedBytes }: { fileName?: string | undefined; maxDecompressedBytes: number },
  signal: AbortSignal | undefined,
): Promise<Sheet[]> {
  const entries = new Map((await openZip(zip)).map((entry) => [entry.name.toLowerCase(), entry]));
  let unpacked = 0;
  const read: ReadPart = async (path, listener) => {
    const entry = entries.get(path.toLowerCase());
    if (!entry) throw new Error(`The part ${path} is missing`);
    unpacked += entry.size;
    if (unpacked > maxDecompressedBytes) throw unpacksTooLarge(fileName, maxDecompressedBytes);
    await readXml(await entry.unpack(), listener, signal);
  };

  const main = (await relationships(read, '')).find(({ type }) => type === 'officeDocument')?.path ?? '';
  const parts = await relationships(read, main);
  const pathOf = (wanted: string): string | undefined => parts.find(({ type }) => type === wanted)?.path;
  const tabs: { name: string; hidden: boolean; path: string }[] = [];
  let from1904 = false;
  let calculation: Calculation = 'done';
  await read(main, {
    open(name, attribute) {
      if (name === 'workbookPr') from1904 ||= isTrue(attribute('date1904'));
      if (name === 'calcPr') calculation = calculationOf(attribute, pathOf('calcChain') !== undefined);
      const part = name === 'sheet' ? parts.find(({ id }) => id === attribute(':id')) : undefined;
      if (part?.type !== 'worksheet') return;
      tabs.push({
        name: attribute('name') ?? '',
        hidden: /hidden/i.test(attribute('state') ?? ''),
        path: part.path,
      });
    },
  });
  if (tabs.length === 0) throw new Error('There is no worksheet');

  const strings = await sharedStrings(read, pathOf('sharedStrings'));
  const formats = await cellFormats(read, pathOf('styles'), from1904);
  return tabs.map(({ name, hidden, path }) => ({
    name,
    hidden,
    rows: () => readSheet((listener) => read(path, listener), { strings, formats, calculation, fileName }),
  }));
}

async function relationships(read: ReadPart, owner: string): Promise<Relationship[]> {
  const folder = posix.dirname(owner);
  const found: Relationship[] = [];
  await read(posix.join(folder, '_rels', `${posix.basename(owner)}.rels`), {
    open(name, attribute) {
      if (name !== 'Relationship') return;
      const path = posix.resolve('/', folder, attribute('Target') ?? '').slice(1);
      found.push({ id: attribute('Id'), type: posix.basename(attribute('Type') ?? ''), path });
    },
  });
  return found;
}

async function sharedStrings(read: ReadPart, path: string | undefined): Promise<string[]> {
  const strings: string[] = [];
  const rich = new RichText();
  if (!path) return strings;
  await read(path, {
    open: (name) => rich.open(name),
    close: (name, text) => (name === 'si' ? strings.push(rich.take()) : rich.close(name, text)),
  });
  return strings;
}

async function cellFormats(
  read: ReadPart,
  path: string | undefined,
  from1904: boolean,
): Promise<(NumberFormat | undefined)[]> {
  const formats: (NumberFormat | undefined)[] = [];
  const codes = new Map<number, string | undefined>();
  let inCellFormats = false;
  if (!path) return formats;
  await read(path, {
    open(name, attribute) {
      const id = Number(attribute('numFmtId'));
      if (name === 'cellXfs') inCellFormats = true;
      if (name === 'numFmt') codes.set(id, attribute('formatCode'));
      if (name === 'xf' && inCellFormats) formats.push(numberFormat(id, codes.get(id), from1904));
    },
    close(name) {
      if (name === 'cellXfs') inCellFormats = false;
    },
  });
  return formats;
}
