import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { file, inferTable, xml } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { historise, read } from '@red/historisation';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { all, loaded } from './load-file.js';

const rowsOf = (text, options = {}) => all(xml(Buffer.from(text), options));
const refusal = (text, options = {}) =>
  rowsOf(text, options).then(
    () => expect.fail('It was read.'),
    (error) => error,
  );
const people = [
  { id: '1', name: 'Ann' },
  { id: '2', name: null },
];
const plain = '<r><p><id>1</id><name>Ann</name></p><p><id>2</id></p></r>';

describe('values', () => {
  test.each(
    Object.entries({
      elements: plain,
      attributes: `<r n="2"><p id="1" name='Ann'/><p id="2" name=""/></r>`,
      'a list below a heading':
        '<r><meta><at>now</at></meta><all><p id="1"><name>Ann</name></p><p id="2"><name/></p></all></r>',
      'attributes with spaces around =': `<r><p id = "1" name\n=\n'Ann'/><p id= "2"/></r>`,
      'changing prefixes':
        '<r xmlns="u" xmlns:a="u"><p><id>1</id><name>Ann</name></p><a:p xmlns:b="u"><b:id>2</b:id></a:p></r>',
      'xsi:nil':
        '<r xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><p><id i:type="int">1</id><name>Ann</name></p><p><id>2</id><name i:nil="true"> </name></p></r>',
      'comments and CDATA':
        '\uFEFF<?xml version="1.0"?>\r\n<!-- a > b --><r><p><id>1</id><name>A<!-- x --><![CDATA[n]]><?pi?>n</name></p><p><id>2</id><name>\r\n</name></p></r><!-- end -->',
      'named fields':
        '<d><row><field name="id">1</field><field name="name">Ann</field></row><row><field name="id">2</field><field name="name" xsi:nil="true"/></row></d>',
      'a DOCTYPE': `<!DOCTYPE r SYSTEM "r.dtd" [<!-- it's --> <!ENTITY n "n"> <!ENTITY a "A&n;&#110;"> <!ATTLIST p k CDATA #IMPLIED id (1|2) "2">]><r><p id="1"><name>&a;</name></p><p/></r>`,
    }),
  )('the same records come from %s', async (_, text) => {
    expect(await rowsOf(text)).toEqual(people);
    expect((await loaded(xml(Buffer.from(text)), { id: 'text', name: 'text' })).rows).toMatchObject(people);
  });

  test('names may be in any script, and text that looks like a tag stays text', async () => {
    const text =
      '<名簿><人 größe="a\n&#10;ü=\'1\'"><名前><![CDATA[<é a = "b">]]>&#x1F600;&amp;amp;</名前></人></名簿>';
    expect(await rowsOf(text)).toEqual([{ größe: "a \nü='1'", 名前: '<é a = "b">😀&amp;' }]);
  });

  test('any text survives, wherever a chunk ends', async () => {
    const text = fc.string({ unit: fc.constantFrom(...'<>&"\'=!?-]|{ é😀\rx'), minLength: 1 });
    const escaped = (value) => value.replace(/[<&"\r]|(?<=\])>/g, (each) => `&#${each.charCodeAt(0)};`);
    const values = fc.sample(text, { seed: 1, numRuns: 500 });
    const rows = Array.from({ length: 12_000 }, (_, index) => values[index % 499]).map((v) => ({
      a: v,
      b: v,
      c: v.replace(/[\]\r]/g, '.'),
    }));
    const records = rows.map(
      ({ a, c }) => `<p a="${escaped(a)}"><b>${escaped(a)}</b><!-- <x> " --><c><![CDATA[${c}]]></c></p>`,
    );
    expect(JSON.stringify(await rowsOf(`<r>${records.join('\n')}</r>`))).toBe(JSON.stringify(rows));
  });

  test('a child has one shape in the whole file, however late it first repeats', async () => {
    const one = '<o><lines><line sku="A"><price>1</price></line></lines></o>';
    const two = '<o><lines><line sku="B"><price unit="EUR">2</price></line><line sku="C"/></lines></o>';
    const rows = await rowsOf(`<r>${one}${'<o><n>0</n></o>'.repeat(40_000)}${two}</r>`);
    expect(rows[0]).toEqual({ lines: { line: [{ sku: 'A', price: { '#text': '1' } }] }, n: null });
    expect(rows.at(-1).lines.line).toEqual([
      { sku: 'B', price: { unit: 'EUR', '#text': '2' } },
      { sku: 'C' },
    ]);
    expect(await rowsOf(`<r>${one}</r>`, { path: 'o', lists: ['lines/line'] })).toEqual([
      { lines: { line: [{ sku: 'A', price: '1' }] } },
    ]);
  });

  test('a value stays text when some record gives it an attribute', async () => {
    expect(await rowsOf('<r><p><v>1</v></p><p><v unit="kg">2</v></p><p><v unit="t"/></p></r>')).toEqual([
      { v: '1', 'v.unit': null },
      { v: '2', 'v.unit': 'kg' },
      { v: null, 'v.unit': 't' },
    ]);
  });

  test('namesakes stay apart, and mixed text keeps its order', async () => {
    const text =
      '<r xmlns:m="u"><p id="a"><id>b</id><m:t>c</m:t><t>d <i>e</i> f</t><__proto__>g</__proto__></p></r>';
    expect(Object.entries((await rowsOf(text, { path: 'p' }))[0])).toEqual([
      ['@id', 'a'],
      ['id', 'b'],
      ['m:t', 'c'],
      ['t', { i: 'e', '#text': 'd e f' }],
      ['__proto__', 'g'],
    ]);
    expect(await rowsOf('<r><rate of="USD">1.1</rate><rate of="CHF">0.9</rate></r>')).toEqual([
      { of: 'USD', rate: '1.1' },
      { of: 'CHF', rate: '0.9' },
    ]);
  });

  test('the declared encoding counts, unless the option gives another', async () => {
    const text = (label) => `<?xml version="1.0" encoding="${label}"?><r><p v="é"/></r>`;
    const files = [
      Buffer.from(text('ISO-8859-1'), 'latin1'),
      Buffer.from(`\uFEFF${text('UTF-16')}`, 'utf16le'),
      Buffer.from(text('UTF-16'), 'utf16le').swap16(),
      Buffer.from(text('utf-16')),
    ];
    for (const bytes of files) {
      const slowly = Readable.from([...gzipSync(bytes)].map((byte) => Buffer.of(byte)));
      expect(await all(file(slowly, { fileName: 'a.xml.gz' }))).toEqual([{ v: 'é' }]);
    }
    expect(await rowsOf(text('ISO-8859-1'), { encoding: 'utf-8' })).toEqual([{ v: 'é' }]);
    expect((await refusal(Buffer.from(text('UTF-8'), 'latin1'))).code).toBe('INVALID_ENCODING');
    expect((await refusal(text('klingon'))).code).toBe('INVALID_ENCODING');
  });

  test('a partial load keeps what a record leaves out, and clears what it gives empty', async () => {
    const db = inMemory();
    const table = defineTable({ name: 't', key: ['id'], columns: { id: 'text', a: 'text', b: 'text' } });
    await historise(
      db,
      table,
      ['1', '2'].map((id) => ({ id, a: 'a', b: 'b' })),
      { businessDate: '2026-03-01' },
    );
    const source = xml(Buffer.from('<r><p id="1"><a/></p><p id="2"><b>x</b></p></r>'));
    await historise(db, table, source, { businessDate: '2026-03-02', mode: 'delta', partial: true });
    expect(await read(db, table)).toMatchObject([
      { a: null, b: 'b' },
      { a: 'a', b: 'x' },
    ]);
  });

  test('paths and child tables work whether a child comes once, often or never', async () => {
    const db = inMemory();
    const city = { type: 'text', from: 'to.city' } as const;
    const zip = { type: 'text', from: 'to.zip' } as const;
    const purchase = defineTable({ name: 'purchase', key: ['id'], columns: { id: 'text', city, zip } });
    const line = defineTable({
      name: 'line',
      key: ['purchase', 'sku'],
      columns: { purchase: { type: 'text', references: 'purchase' }, sku: 'text', note: 'text' },
    });
    const load = (businessDate, second) =>
      historise(
        db,
        purchase,
        xml(
          Buffer.from(
            `<r><o id="1"><to><city>Ulm</city><zip>7</zip></to><lines><line sku="A" note="x"/></lines></o><o id="2">${second}</o></r>`,
          ),
        ),
        { businessDate, children: [{ table: line, from: 'lines.line' }] },
      );
    await load('2026-03-01', '<to><city>Rom</city></to><lines><line sku="A"/><line sku="B"/></lines>');
    expect(await read(db, line)).toMatchObject([{ note: 'x' }, { note: null }, { sku: 'B' }]);
    const { counts, children } = await load('2026-03-02', '');
    expect([counts, children.line.counts]).toMatchObject([
      { unchanged: 1, changed: 1 },
      { unchanged: 1, deleted: 2 },
    ]);
  });

  test('a definition is proposed', async () => {
    const text = '<r><p id="1"><v>1.5</v></p><p id="2"><v>2</v><t>a</t><t>b</t></p></r>';
    const { key, columns } = await inferTable(xml(Buffer.from(text)), { name: 't' });
    expect({ key, columns }).toMatchObject({ key: ['id'], columns: { id: 'integer', v: 'numeric' } });
    expect(columns.t.type ?? columns.t).toBe('json');
  });
});

describe('the element of a record', () => {
  const shop =
    '<shop><people><p id="1" name="Ann"/><p id="2"/></people><goods><g sku="A"/><g sku="B"/></goods></shop>';

  test('is chosen by a path or by the columns, and never guessed', async () => {
    for (const path of ['p', '//p', 'people/p', 'shop.people.p', '/shop/people/*'])
      expect(await rowsOf(shop, { path })).toEqual(people);
    expect((await loaded(xml(Buffer.from(shop)), { sku: 'text' })).rows).toHaveLength(2);
    expect((await refusal(shop)).message).toContain(
      'the path option to the element of one record, such as /shop/people/p or /shop/goods/g',
    );
  });

  test.each(
    Object.entries({
      'one order with lines': ['<r><o><id>1</id><line n="1"/><line n="2"/></o></r>'],
      'a sibling with the same fields': ['<r><p id="1"/><p id="2"/><boss id="3"/></r>'],
      'other records far down': [`<r>${'<p id="1"/>'.repeat(60_000)}<q n="1"/><q n="2"/></r>`],
      'a misspelt path': [shop, { path: 'people/q' }],
      'a path that fits twice': ['<r><new><p id="1"/></new><old><p id="2"/></old></r>', { path: 'p' }],
    }),
  )('%s is refused', async (_, [text, options]) => {
    expect(await refusal(text, options)).toMatchObject({ code: 'INVALID_XML', remedies: [{ name: 'path' }] });
  });

  test('a list may have one record or none', async () => {
    expect(await rowsOf('<r><all><p><id>1</id><home><city>Ulm</city></home></p></all></r>')).toEqual([
      { id: '1', home: { city: 'Ulm' } },
    ]);
    expect(await rowsOf('<ids><id>1</id><id>2</id></ids>')).toEqual([{ id: '1' }, { id: '2' }]);
    expect(await rowsOf('<r count="0"/>')).toEqual([]);
    expect(await rowsOf('<r><at>now</at><all/></r>', { path: 'all/p' })).toEqual([]);
  });
});

describe('bad documents', () => {
  test('a file that is cut off anywhere is refused', async () => {
    const text = `<?xml version="1.0"?><!DOCTYPE r [<!ENTITY a "b">]><r><p id="1"><![CDATA[x]]></p><!-- c --><p id="2"/></r>`;
    for (let end = 0; end < text.length; end++)
      expect((await refusal(text.slice(0, end))).code).toBe('INVALID_XML');
  });

  test.each([
    '<p></q>',
    '<p a="secret" a="2"/>',
    '<p a=secret/>',
    '<p a="<"/>',
    '<p>secret & b</p>',
    '<p>&nbsp;</p>',
    '<p>&#0;</p>',
    '</r><r>',
    '</r>secret<r>',
  ])('%s is refused with its line and without a value', async (part) => {
    const { code, message } = await refusal(`<?xml version="1.0"?>\n<r>\n<p/>${part}</r>\n`);
    expect([code, message]).toEqual(['INVALID_XML', expect.stringMatching(/, line 3: (?!.*secret)/)]);
  });

  test('no external entity is read, and none expands without bound', async () => {
    const using = (declarations) => refusal(`<!DOCTYPE r [${declarations}]><r><p>&e;</p></r>`);
    expect((await using('<!ENTITY e SYSTEM "other.txt">')).message).toContain('external entity');
    const levels = Array.from(
      { length: 10 },
      (_, level) => `<!ENTITY e${level || ''} "${`&e${level + 1};`.repeat(10)}">`,
    );
    expect((await using(`${levels.join('')}<!ENTITY e10 "x">`)).code).toBe('LIMIT_EXCEEDED');
    expect((await using('<!ENTITY e "&e;">')).code).toBe('LIMIT_EXCEEDED');
    const defaults = `<!DOCTYPE r [<!ATTLIST p a CDATA "${'x'.repeat(100_000)}">]><r>${'<p/>'.repeat(100)}</r>`;
    expect((await refusal(defaults)).code).toBe('LIMIT_EXCEEDED');
    expect((await refusal('<a>'.repeat(1000))).code).toBe('LIMIT_EXCEEDED');
  });
});
