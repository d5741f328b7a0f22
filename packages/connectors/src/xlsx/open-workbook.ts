import { posix } from 'node:path';
import { unzipSync } from 'fflate';
import { sourceError } from '../files/source-error.js';
import { type NumberFormat, numberFormat } from './number-formats.js';
import { readSheet, type SheetRow } from './read-sheet.js';
import { RichText, readXml, type XmlListener } from './read-xml.js';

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
 * The worksheets of an xlsx file, in the order of their tabs. The cells are read here because read-excel-file makes
 * error cells empty, cuts 09:30 to 09:29:59.999 and drops the zeros that a format puts in front.
 */
export async function openWorkbook(
  zip: Uint8Array,
  { fileName, maxDecompressedBytes }: { fileName?: string | undefined; maxDecompressedBytes: number },
  signal: AbortSignal | undefined,
): Promise<Sheet[]> {
  let unpacked = 0;
  const read: ReadPart = (path, listener) => {
    const [part] = Object.values(
      unzipSync(zip, {
        filter({ name, originalSize }) {
          if (name.toLowerCase() !== path.toLowerCase()) return false;
          // No more than the declared size is ever unpacked.
          unpacked += originalSize;
          if (unpacked <= maxDecompressedBytes) return true;
          const problem = `it unpacks to more than ${maxDecompressedBytes} bytes`;
          throw sourceError('LIMIT_EXCEEDED', { fileName }, problem, 'Raise maxDecompressedBytes');
        },
      }),
    );
    if (!part) throw new Error(`The part ${path} is missing`);
    return readXml(part, listener, signal);
  };

  const main = (await relationships(read, '')).find(({ type }) => type === 'officeDocument')?.path ?? '';
  const parts = await relationships(read, main);
  const tabs: { name: string; hidden: boolean; path: string }[] = [];
  let from1904 = false;
  await read(main, {
    open(name, attribute) {
      if (name === 'workbookPr') from1904 ||= ['1', 'true'].includes(attribute('date1904') ?? '');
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

  const pathOf = (wanted: string): string | undefined => parts.find(({ type }) => type === wanted)?.path;
  const strings = await sharedStrings(read, pathOf('sharedStrings'));
  const formats = await cellFormats(read, pathOf('styles'), from1904);
  return tabs.map(({ name, hidden, path }) => ({
    name,
    hidden,
    rows: () => readSheet((listener) => read(path, listener), { strings, formats, fileName }),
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
