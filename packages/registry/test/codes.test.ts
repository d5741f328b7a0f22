import { migrate, sql, transact } from '@red/core';
import {
  codeCategory,
  codesFormat,
  defineReversal,
  listCodeCategories,
  loadTranslator,
  recordUnmatched,
  reverseRun,
  withRunTransaction,
} from '@red/registry';
import { expect, it } from 'vitest';
import { onEveryAdapter, onSqlAdapters } from '../../../test/support/adapters.js';

const countries = {
  name: 'country',
  languages: ['en'],
  codes: [
    { code: 'DE', name: { en: 'Germany', de: 'Deutschland', fr: 'Allemagne' }, abbreviation: 'Ger.' },
    { code: 'AT', name: { en: 'Austria', 'de-at': 'Österreich' }, description: { fr: 'Un pays' } },
    'AU',
  ],
  matches: [
    { value: 'GER', code: 'DE' },
    { value: 'AUS', code: 'AU' },
    { value: 'AUS', code: 'AT', context: 'europe' },
  ],
};
const refused = (work, code) => expect(work).rejects.toMatchObject({ code });
const codesIn = async (list) => (await list).map(({ code }) => code);
const see = (db, context, values) =>
  withRunTransaction(db, { kind: 'load' }, (run, tx) =>
    recordUnmatched(tx, 'country', context, run, new Map(Object.entries(values))),
  );

onEveryAdapter('canonical codes', (open) => {
  it('falls back from a region to its language, the category languages, and any text', async () => {
    const country = await codeCategory(await open(), countries);
    expect(await country.get('DE', { language: 'de-CH' })).toEqual({
      category: 'country',
      code: 'DE',
      uid: 1,
      name: 'Deutschland',
      abbreviation: 'Ger.',
      description: undefined,
    });
    expect((await country.get('DE', { language: ['it', 'FR'] })).name).toBe('Allemagne');
    expect((await country.get('DE', { language: 'it' })).name).toBe('Germany');
    expect(await country.get('AT', { language: 'de-AT' })).toMatchObject({
      name: 'Österreich',
      description: 'Un pays',
    });
    expect((await country.list()).map(({ name }) => name)).toEqual(['Austria', 'AU', 'Germany']);
    expect(await country.get('XX')).toBeUndefined();
  });

  it('gives a removed code its UID back, and no other code or category that UID', async () => {
    const db = await open();
    const country = await codeCategory(db, countries);
    const { uid } = await country.get('DE');
    await country.remove(['DE']);
    expect(await country.getByUid(uid)).toBeUndefined();
    await country.define(['FR']);
    const language = await codeCategory(db, { name: 'language', codes: ['DE'] });
    await country.define(['DE']);
    expect((await country.getByUid(uid)).code).toBe('DE');
    expect(
      new Set([...(await country.list()), ...(await language.list())].map((code) => code.uid)).size,
    ).toBe(5);
    expect(await country.translate('GER')).toBeUndefined();
  });

  it('writes nothing when a definition is repeated, and keeps what a shorter one leaves out', async () => {
    const db = await open();
    const country = await codeCategory(db, { ...countries, description: 'ISO' });
    const history = await country.history();
    await codeCategory(db, countries);
    await codeCategory(db, { name: 'country' });
    expect(await country.history()).toEqual(history);
    expect(await listCodeCategories(db)).toEqual([
      { name: 'country', description: 'ISO', languages: ['en'], codeCount: 3 },
    ]);
  });

  it('keeps each change with its time and user, and answers as of then', async () => {
    const country = await codeCategory(await open(), countries);
    await country.define([{ code: 'DE', name: 'FRG' }], { user: 'editor' });
    await country.remove(['DE']);
    const history = await country.history('DE');
    expect(history.map(({ subject, removed, user }) => [subject, removed, user])).toEqual([
      ['code', false, undefined],
      ['match', false, undefined],
      ['code', false, 'editor'],
      ['match', true, undefined],
      ['code', true, undefined],
    ]);
    expect((await country.get('DE', { knownAt: history[0].at })).name).toBe('Germany');
    expect((await country.get('DE', { knownAt: history[2].at })).name).toBe('FRG');
    expect(await country.translate('GER', { knownAt: history[2].at })).toBe('DE');
    expect(await country.list({ knownAt: '2001-01-01' })).toEqual([]);
  });

  it('follows associations both ways, and drops them with the code at either end', async () => {
    const db = await open();
    const currency = await codeCategory(db, { name: 'currency', codes: ['EUR'] });
    const country = await codeCategory(db, countries);
    const euro = { category: 'currency', code: 'EUR' };
    const border = { code: 'DE', name: 'borders', to: 'AT' };
    await country.associate([
      { code: 'DE', name: 'pays in', to: euro },
      { code: 'AT', name: 'pays in', to: euro },
      border,
    ]);
    expect(await country.associated('DE', 'pays in')).toMatchObject([euro]);
    expect(await codesIn(currency.associated('EUR', 'pays in', { inverse: true }))).toEqual(['AT', 'DE']);
    expect(await currency.associated('EUR', 'pays in')).toEqual([]);
    expect(await codesIn(country.associated('DE', 'borders'))).toEqual(['AT']);
    await country.dissociate([border]);
    expect(await country.associated('DE', 'borders')).toEqual([]);
    await currency.remove(['EUR']);
    await currency.define(['EUR']);
    expect(await country.associated('DE', 'pays in')).toEqual([]);
  });

  it('refuses bad input whole', async () => {
    const db = await open();
    await refused(codeCategory(db, 'country'), 'UNKNOWN_CODE_CATEGORY');
    await refused(
      transact(db, (tx) => loadTranslator(tx, 'country', undefined)),
      'UNKNOWN_CODE_CATEGORY',
    );
    const country = await codeCategory(db, countries);
    const history = await country.history();
    await refused(country.change({ define: ['FR'], match: [{ value: 'x', code: 'XX' }] }), 'UNKNOWN_CODE');
    await refused(country.associate([{ code: 'DE', name: 'a', to: 'XX' }]), 'UNKNOWN_CODE');
    await refused(
      country.associate([{ code: 'DE', name: 'a', to: { category: 'x', code: 'y' } }]),
      'UNKNOWN_CODE_CATEGORY',
    );
    await refused(
      country.define([
        { code: 'FR', name: 'a' },
        { code: 'FR', name: 'b' },
      ]),
      'INVALID_OPTIONS',
    );
    await refused(country.define([{ code: 'FR', name: { 'not a tag': 'a' } }]), 'INVALID_OPTIONS');
    await refused(country.define(['a\0']), 'INVALID_OPTIONS');
    await refused(country.define(['x'.repeat(1001)]), 'LIMIT_EXCEEDED');
    await refused(country.define(Array(100_001).fill('x')), 'LIMIT_EXCEEDED');
    await refused(country.translate(7), 'INVALID_OPTIONS');
    expect(await country.history()).toEqual(history);
    expect(await country.get('FR')).toBeUndefined();
  });
});

onEveryAdapter('match codes', (open) => {
  it('prefers the most specific context, then the general rule, then the code itself', async () => {
    const country = await codeCategory(await open(), countries);
    await country.match([
      { value: 'AUS', code: 'DE', context: { domain: 'europe', system: 'old' } },
      { value: 'AU', code: 'AT', context: 'europe' },
    ]);
    const values = ['AUS', 'GER', 'AU', 'ger'];
    expect(await country.translateMany(values)).toEqual(['AU', 'DE', 'AU', undefined]);
    expect(await country.translateMany(values, { context: 'europe' })).toEqual(['AT', 'DE', 'AT', undefined]);
    expect(await country.translate('AUS', { context: { system: 'old', domain: 'europe', a: 'b' } })).toBe(
      'DE',
    );
    expect(await country.translate('AUS', { context: { system: 'old' } })).toBe('AU');
  });

  it('refuses crossing contexts that disagree, unless their overlap has and keeps a match code', async () => {
    const country = await codeCategory(await open(), countries);
    const crossing = { value: 'AUS', code: 'AU', context: { system: 'crm' } };
    const settling = { value: 'AUS', code: 'DE', context: { system: 'crm', domain: 'europe' } };
    await expect(country.match([crossing])).rejects.toMatchObject({
      code: 'AMBIGUOUS_MATCH',
      details: { context: settling.context },
    });
    await country.match([crossing, settling]);
    await refused(country.unmatch([settling]), 'AMBIGUOUS_MATCH');
    await refused(country.remove(['DE']), 'AMBIGUOUS_MATCH');
    await country.unmatch([settling, crossing]);
    expect(await country.matches()).toHaveLength(3);
  });

  it('changes what a value means only when told to replace it', async () => {
    const country = await codeCategory(await open(), countries);
    const other = { value: 'GER', code: 'AT' };
    await refused(country.match([other]), 'AMBIGUOUS_MATCH');
    await refused(country.match([{ ...other, code: 'DE' }, other], { replace: true }), 'AMBIGUOUS_MATCH');
    await country.match([other], { replace: true });
    expect(await country.translate('GER')).toBe('AT');
  });

  it('lets only one of two racing, crossing match codes in', async () => {
    const country = await codeCategory(await open(), countries);
    const results = await Promise.allSettled([
      country.match([{ value: 'x', code: 'DE', context: { a: '1' } }]),
      country.match([{ value: 'x', code: 'AT', context: { b: '1' } }]),
    ]);
    expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  });

  it('fixes a translator when it is taken, and moves the revision only with the mapping', async () => {
    const db = await open();
    const country = await codeCategory(db, countries);
    const take = () => transact(db, (tx) => loadTranslator(tx, 'country', 'europe'));
    const first = await take();
    await country.define([{ code: 'AU', name: 'Australia' }]);
    expect((await take()).revision).toBe(first.revision);
    const revisions = new Set([first.revision]);
    for (const edit of [{ define: ['FR'] }, { unmatch: [{ value: 'GER' }] }, { remove: ['FR'] }]) {
      await country.change(edit);
      revisions.add((await take()).revision);
    }
    expect(revisions.size).toBe(4);
    expect([first.translate('GER'), first.translate('AUS'), first.uid('AUS'), first.uid('?')]).toEqual([
      'DE',
      'AT',
      2,
      undefined,
    ]);
  });
});

onEveryAdapter('the work list', (open) => {
  it('sums occurrences by value and context, until they get a match code or a code', async () => {
    const db = await open();
    const country = await codeCategory(db, countries);
    const long = Array.from({ length: 5000 }, (_, index) => `${index}"\\`).join();
    await see(db, 'europe', { D: 2, FR: 1 });
    const last = await see(db, 'europe', { D: 3, [long]: 4 });
    await country.translateMany(['D', 'GER', 'D', 'a\0'], { recordUnmatched: true });
    expect(await country.unmatched()).toMatchObject([
      { value: 'D', context: { domain: 'europe' }, occurrences: 5, lastRun: last.id },
      { value: long },
      { value: 'D', occurrences: 2 },
      { value: 'FR' },
      { value: 'a\ufffd' },
    ]);
    const match = [
      { value: 'D', code: 'DE', context: 'europe' },
      { value: long, code: 'DE' },
    ];
    await country.change({ define: ['FR'], match });
    await see(db, 'europe', { FR: 1 });
    await country.unmatch(match);
    const left = await country.unmatched();
    expect(left.map(({ value, context }) => [value, context])).toEqual([
      ['D', {}],
      ['a\ufffd', {}],
    ]);
    await country.dismiss(left);
    expect(await country.unmatched()).toEqual([]);
  });

  it('forgets the values of a purged run', async () => {
    const db = await open();
    const country = await codeCategory(db, countries);
    defineReversal(db, 'load', { reverse: async () => {} });
    const run = await see(db, undefined, { a: 1 });
    await see(db, undefined, { b: 1 });
    await reverseRun(db, run.id, { purge: true });
    expect(await country.unmatched()).toMatchObject([{ value: 'b' }]);
  });
});

onSqlAdapters('the views on codes', (open) => {
  it('show the present state to plain SQL', async () => {
    const db = await open();
    await migrate(db, codesFormat);
    await codeCategory(db, { name: 'currency', codes: ['EUR'] });
    const associations = [{ code: 'DE', name: 'pays in', to: { category: 'currency', code: 'EUR' } }];
    await (await codeCategory(db, { ...countries, associations })).remove(['AT', 'AU']);
    const rows = await db.query(sql`
      select c.name ->> 'de' as name, m.value, a.to_code
      from ${db.name('adm', 'code')} c
      full join ${db.name('adm', 'code_match')} m using (category, code)
      full join ${db.name('adm', 'code_association')} a using (category, code)
      order by 1`);
    expect(rows).toEqual([
      { name: 'Deutschland', value: 'GER', to_code: 'EUR' },
      { name: null, value: null, to_code: null },
    ]);
  });
});
