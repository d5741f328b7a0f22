import { posix } from 'node:path';
import type { ContentFile } from '../files/open-content.js';
import { type Calculation, calculationOf } from './calculation.js';
import { numberFormat } from './number-formats.js';
import { openParts } from './open-parts.js';
import { readSheet, type SheetRow, type Workbook } from './read-sheet.js';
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
export async function openWorkbook(zip: Buffer, file: ContentFile, signal?: AbortSignal): Promise<Sheet[]> {
  const unpack = await openParts(zip, file);
  const read: ReadPart = async (path, listener) => readXml(await unpack(path), listener, signal);

  const main = (await relationships(read, '')).find(({ type }) => type === 'officeDocument')?.path ?? '';
  const parts = await relationships(read, main);
  const pathOf = (wanted: string): string | undefined => parts.find(({ type }) => type === wanted)?.path;
  const sheets: Sheet[] = [];
  let from1904 = false;
  let calculation: Calculation = 'done';
  await read(main, {
    open(name, attribute) {
      if (name === 'workbookPr') from1904 ||= isTrue(attribute('date1904'));
      if (name === 'calcPr') calculation = calculationOf(attribute, pathOf('calcChain') !== undefined);
      const part = name === 'sheet' ? parts.find(({ id }) => id === attribute(':id')) : undefined;
      if (part?.type !== 'worksheet') return;
      const rows = (): Promise<SheetRow[]> => readSheet((listener) => read(part.path, listener), workbook);
      sheets.push({ name: attribute('name') ?? '', hidden: /hidden/i.test(attribute('state') ?? ''), rows });
    },
  });
  if (sheets.length === 0) throw new Error('There is no worksheet');

  const [stringsPath, stylesPath] = [pathOf('sharedStrings'), pathOf('styles')];
  const strings = stringsPath ? await sharedStrings(read, stringsPath) : [];
  const formats = stylesPath ? await cellFormats(read, stylesPath, from1904) : [];
  const workbook = { strings, formats, calculation, fileName: file.fileName };
  return sheets;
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

async function sharedStrings(read: ReadPart, path: string): Promise<string[]> {
  const strings: string[] = [];
  const rich = new RichText();
  await read(path, {
    open: (name) => rich.open(name),
    close: (name, text) => (name === 'si' ? strings.push(rich.take()) : rich.close(name, text)),
  });
  return strings;
}

async function cellFormats(read: ReadPart, path: string, from1904: boolean): Promise<Workbook['formats']> {
  const formats: Workbook['formats'] = [];
  const codes = new Map<number, string | undefined>();
  let inCellFormats = false;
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
