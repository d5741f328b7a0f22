import { strToU8, zipSync } from 'fflate';

/** A cell as `{ v, t, format, formula }`, where a plain value will not do. */
interface RawCell {
  readonly v?: string | number;
  readonly t?: string;
  readonly format?: string | number;
  readonly formula?: string;
  readonly xml?: string;
}

export type SheetCells = readonly (readonly (RawCell | string | number | boolean | null)[])[];

interface Extras {
  readonly date1904?: string;
  readonly hidden?: readonly string[];
  readonly merged?: readonly string[];
  /** The attributes of the workbook's `calcPr`, and of each sheet's `sheetCalcPr`. */
  readonly calcPr?: string;
  readonly sheetCalcPr?: string;
  readonly calcChain?: boolean;
  /** 0 stores the parts as they are. */
  readonly level?: 0 | 6;
}

const relationships = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
const main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"';
const escaped = (text: string): string =>
  text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
const letters = (column: number): string =>
  (column < 26 ? '' : letters(Math.floor(column / 26) - 1)) + String.fromCharCode(65 + (column % 26));

/** The number that the 1900 system has for an ISO date or time. */
export const serial = (iso: string): number => Date.parse(iso) / 86_400_000 + 25_569;

function links(targets: readonly (readonly [type: string, target: string])[]): string {
  const each = targets.map(
    ([type, target], index) =>
      `<Relationship Id="r${index}" Type="${relationships}/${type}" Target="${target}"/>`,
  );
  return `<Relationships>${each.join('')}</Relationships>`;
}

export function writeXlsx(sheets: Readonly<Record<string, SheetCells>>, extras: Extras = {}): Buffer {
  const strings = new Map<string, number>();
  const formats: (string | number)[] = [0];

  function cell(given: SheetCells[number][number], address: string): string {
    if (given === null) return '';
    if (typeof given === 'string') {
      if (!strings.has(given)) strings.set(given, strings.size);
      return cell({ t: 's', v: strings.get(given) }, address);
    }
    if (typeof given === 'boolean') return cell({ t: 'b', v: Number(given) }, address);
    if (typeof given === 'number') return cell({ v: given.toPrecision(17).replace(/\.0+$/, '') }, address);
    const { v, t, format = 0, formula, xml = '' } = given;
    if (!formats.includes(format)) formats.push(format);
    const content = `${formula ? `<f>${formula}</f>` : ''}${v === undefined ? '' : `<v>${v}</v>`}${xml}`;
    return `<c r="${address}"${format ? ` s="${formats.indexOf(format)}"` : ''}${t ? ` t="${t}"` : ''}>${content}</c>`;
  }

  const names = Object.keys(sheets);
  const merged = (extras.merged ?? []).map((range) => `<mergeCell ref="${range}"/>`).join('');
  const parts: Record<string, string> = {};
  for (const [index, rows] of Object.values(sheets).entries()) {
    const xml = rows.map(
      (row, line) =>
        `<row r="${line + 1}">${row.map((each, column) => cell(each, letters(column) + (line + 1))).join('')}</row>`,
    );
    parts[`xl/worksheets/${index}.xml`] =
      `<worksheet ${main}><sheetData>${xml.join('')}</sheetData><sheetCalcPr ${extras.sheetCalcPr ?? ''}/><mergeCells>${merged}</mergeCells></worksheet>`;
  }
  const tabs = names.map(
    (name, index) =>
      `<sheet name="${name}" sheetId="${index + 1}" state="${extras.hidden?.includes(name) ? 'hidden' : 'visible'}" r:id="r${index}"/>`,
  );
  const codes = formats.map((format, index) =>
    typeof format === 'string' ? `<numFmt numFmtId="${164 + index}" formatCode="${escaped(format)}"/>` : '',
  );
  const styles = formats.map(
    (format, index) => `<xf numFmtId="${typeof format === 'string' ? 164 + index : format}"/>`,
  );
  Object.assign(parts, {
    '_rels/.rels': links([['officeDocument', 'xl/workbook.xml']]),
    'xl/_rels/workbook.xml.rels': links([
      ...names.map((_, index) => ['worksheet', `worksheets/${index}.xml`] as const),
      ['styles', 'styles.xml'],
      ['sharedStrings', 'sharedStrings.xml'],
      ...(extras.calcChain ? [['calcChain', 'calcChain.xml'] as const] : []),
    ]),
    'xl/workbook.xml': `<workbook ${main} xmlns:r="${relationships}"><workbookPr date1904="${extras.date1904 ?? 0}"/><sheets>${tabs.join('')}</sheets><calcPr ${extras.calcPr ?? ''}/></workbook>`,
    'xl/styles.xml': `<styleSheet ${main}><numFmts>${codes.join('')}</numFmts><cellXfs>${styles.join('')}</cellXfs></styleSheet>`,
    'xl/sharedStrings.xml': `<sst ${main}>${[...strings.keys()].map((text) => `<si><t>${escaped(text)}</t></si>`).join('')}</sst>`,
  });
  return Buffer.from(
    zipSync(Object.fromEntries(Object.entries(parts).map(([path, xml]) => [path, strToU8(xml)])), {
      level: extras.level ?? 6,
    }),
  );
}
