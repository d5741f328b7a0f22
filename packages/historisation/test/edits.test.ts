import { defineTable, transact, within } from '@red/core';
import {
  applyTable,
  changes,
  correct,
  dropColumn,
  dropTable,
  knownNow,
  lastChange,
  missingReferences,
  provenance,
  put,
  read,
  readJoined,
  remove,
  reverse,
  update,
  verify,
  versions,
} from '@red/historisation';
import { codeCategory, findRuns, getRun, listDatasets } from '@red/registry';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { codeOf, collect, day, failure, load, openEnd } from './support/deliveries.js';
import { careerOf, clerk, during, e1, e2, employee, employeeWith } from './support/employees.js';

onEveryAdapter('an edit', (openEmpty) => {
  async function open(table = employee) {
    const db = await openEmpty();
    await put(db, table, clerk(), during(1));
    return db;
  }

  test('changes only its columns, through all later versions, and is undone alone', async () => {
    const db = await open();
    const raise = await update(db, employee, e1, {
      set: { salary: 120 },
      ...during(10),
      user: 'hr',
      reason: 'review',
    });
    const promotion = await update(db, employee, e1, {
      set: { title: 'Lead', salary: undefined },
      ...during(5),
    });
    await remove(db, employee, e1, during(20));
    expect(await careerOf(db)).toEqual(['Clerk 100 [1,5)', 'Lead 100 [5,10)', 'Lead 120 [10,20)']);
    expect(await careerOf(db, e1, { knownAt: raise.knownAt })).toEqual([
      'Clerk 100 [1,10)',
      'Clerk 120 [10,)',
    ]);
    expect(await getRun(db, raise.id)).toMatchObject({
      kind: 'edit',
      status: 'done',
      user: 'hr',
      businessDate: day(10),
      counts: { employee: { changed: 1 } },
    });
    expect(await provenance(db, employee, raise.id)).toMatchObject({
      mode: 'edit',
      author: 'hr',
      reason: 'review',
    });

    await reverse(db, raise.id);
    expect(await careerOf(db)).toEqual(['Clerk 100 [1,5)', 'Lead 100 [5,20)']);
    await reverse(db, promotion.id, { purge: true });
    expect(JSON.stringify(await versions(db, employee, e1, { knownAt: 'ever' }))).not.toContain('Lead');
    expect(
      (await collect(changes(db, employee, { until: raise.knownAt }))).map(({ change }) => change),
    ).toEqual(['added', 'changed']);
    expect((await verify(db)).problems).toEqual([]);
  });

  test('holds from today unless told otherwise, in the zone of the table', async () => {
    const table = employeeWith({}, { timeZone: 'Pacific/Kiritimati' });
    const db = await open(table);
    const today = () => new Date().toLocaleDateString('sv', { timeZone: table.timeZone });
    const before = today();
    await update(db, table, e1, { set: { salary: 1 } });
    const [, { from, to }] = await versions(db, table, e1);
    expect([before, today()]).toContain(from);
    expect(to).toBe(openEnd);
  });

  test('holds over later deliveries in its columns, and lets the others through', async () => {
    const db = await openEmpty();
    const deliver = (n, title, rows = [{ ...clerk(), title }, clerk(e2)]) =>
      load(db, n, rows, { table: employee });
    await deliver(1, 'Clerk');
    const raise = await update(db, employee, e1, { set: { salary: 120 }, ...during(2) });
    await deliver(3, 'Lead');
    await deliver(4, 'Lead');
    expect(await careerOf(db)).toEqual(['Clerk 100 [1,2)', 'Clerk 120 [2,3)', 'Lead 120 [3,)']);
    await deliver(5, '', [clerk(e2)]);
    await reverse(db, raise.id);
    expect(await careerOf(db)).toEqual(['Clerk 100 [1,3)', 'Lead 100 [3,5)']);
  });

  test('keeps its keys from making a delivery that lacks them look broken', async () => {
    const db = await openEmpty();
    for (let n = 0; n < 12; n++) await put(db, employee, clerk({ id: `P${n}` }), during(1));
    for (const n of [2, 3])
      expect((await load(db, n, [clerk()], { table: employee })).counts.deleted).toBe(0);
    expect(await read(db, employee)).toHaveLength(13);
  });

  test('fails if the key has changed since a time, on any date and by any run', async () => {
    const db = await open();
    const raise = (ifUnchangedSince) =>
      update(db, employee, e1, { set: { salary: 120 }, ...during(9), ifUnchangedSince });
    const retitled = await update(db, employee, e1, { set: { title: 'Chief' }, ...during(5, 6) });
    const changesOfKey = [
      () => update(db, employee, e1, { set: { title: 'Lead' }, ...during(1, 2) }),
      () => remove(db, employee, e1, during(1, 2)),
      () => load(db, 1, [{ ...clerk(), title: 'Late' }], { table: employee, businessDate: '2019-01-01' }),
      async () => reverse(db, (await findRuns(db, { kind: 'load' }))[0].id),
      () => reverse(db, retitled.id, { purge: true }),
    ];
    for (const change of changesOfKey) {
      const tokens = [await knownNow(db), await lastChange(db, employee, e1)];
      const { id, knownAt } = await change();
      for (const seen of tokens)
        expect(await failure(raise(seen))).toMatchObject({
          code: 'EDIT_CONFLICT',
          details: { run: id, knownAt },
        });
      expect(await lastChange(db, employee, e1)).toBe(knownAt);
    }
    expect(await codeOf(raise('2999-01-01'))).toBe('INVALID_OPTIONS');
    const unknown = await lastChange(db, employee, e2);
    const seen = await knownNow(db);
    await put(db, employee, clerk(e2), { ifUnchangedSince: unknown });
    expect(await codeOf(put(db, employee, clerk(e2), { ifUnchangedSince: unknown }))).toBe('EDIT_CONFLICT');
    const { knownAt } = await raise(seen);
    expect(await raise(knownAt)).toMatchObject({ changed: false });
  });

  test('that cannot take effect is an error, and leaves no run', async () => {
    const table = employeeWith({ seen: { type: 'integer', tracked: false, optional: true } });
    const db = await open(table);
    await remove(db, table, e1, during(5));
    const attempts = [
      ['absent', () => update(db, table, e2, { set: { salary: 1 } })],
      ['absent', () => update(db, table, e1, { set: { salary: 1 }, ...during(5) })],
      ['absent', () => remove(db, table, e1, during(6, 7))],
      ['untracked', () => update(db, table, e1, { set: { seen: 1 }, ...during(1) })],
    ];
    for (const [cause, attempt] of attempts)
      expect(await failure(attempt())).toMatchObject({ code: 'EDIT_INEFFECTIVE', details: { cause } });
    expect(await findRuns(db, {})).toHaveLength(2);
  });

  test("lists every bad field, with the check's own message", async () => {
    const table = employeeWith({
      title: { type: 'text', required: true },
      email: { type: 'text', check: z.email('must be a mail address'), optional: true },
      grade: {
        type: 'integer',
        check: z.int().max(9, 'at most 9').multipleOf(3, 'in steps of 3'),
        optional: true,
      },
    });
    const db = await open(table);
    const error = await failure(
      update(db, table, e1, {
        set: { title: null, salary: 'much', email: 'MARK', grade: 10, salry: 1, id: 'E9' },
      }),
    );
    expect(error.code).toBe('INVALID_VALUE');
    expect(error.details.fields.map(({ column, code }) => `${column} ${code}`)).toEqual([
      'salry UNKNOWN_COLUMN',
      'id KEY_CHANGED',
      'title VALUE_REQUIRED',
      'salary INVALID_VALUE',
      'email CHECK_FAILED',
      'grade CHECK_FAILED',
    ]);
    expect(error.details.fields.slice(-2).map(({ message }) => message)).toEqual([
      'must be a mail address',
      'at most 9, in steps of 3',
    ]);
    expect(error.message).toContain('column "email" fails its check (must be a mail address)');
    expect(error.message).not.toMatch(/MARK|much/);

    expect(await failure(put(db, table, { id: 'E1', title: 'Lead' }))).toMatchObject({
      code: 'MISSING_COLUMN',
      details: { missing: ['salary'] },
    });
    expect(await codeOf(remove(db, table, {}))).toBe('MISSING_COLUMN');
    expect(await codeOf(put(db, table, clerk({ id: ' ' })))).toBe('INVALID_VALUE');
    const badOptions = [
      { set: {} },
      {},
      { set: { salary: 1 }, ...during(3, 3) },
      { set: { salary: 1 }, from: 'soon' },
      { set: { salary: 1 }, ifUnchangedSince: 'then' },
      { set: { salary: 1 }, form: day(1) },
    ];
    for (const options of badOptions)
      expect(await codeOf(update(db, table, e1, options))).toBe('INVALID_OPTIONS');
    expect(await careerOf(db, e1, { table })).toEqual(['Clerk 100 [1,)']);
  });

  test('keeps every type of value, and any text, as it is', async () => {
    const columns = {
      id: 'text',
      n: 'numeric',
      big: 'bigint',
      d: 'double',
      b: 'boolean',
      on: 'date',
      at: 'timestamp',
      u: 'uuid',
      j: 'json',
    };
    const table = defineTable({
      name: 'all',
      key: ['id'],
      columns: { ...columns, 'a "b': 'text' },
      businessTime: 'timestamp',
    });
    const text = '\t\'\\N\n$1 */ "é😀';
    const row = {
      id: text.repeat(60),
      n: '1.50',
      big: '9007199254740993',
      d: 0.1,
      b: false,
      on: day(1),
      at: '2020-03-01T10:00:00.123456Z',
      u: '123e4567-e89b-12d3-a456-426614174000',
      j: { a: [text, null] },
      'a "b': '',
    };
    const db = await openEmpty();
    await put(db, table, row, { from: new Date(0), user: text, reason: text });
    await update(db, table, { id: row.id }, { set: { 'a "b': text, n: 2n }, from: new Date(5) });
    const found = await versions(db, table, { id: row.id });
    expect(found.map((version) => version.row)).toEqual([row, { ...row, 'a "b': text, n: '2' }]);
    expect(await put(db, table, found[1].row, { from: new Date(9) })).toMatchObject({ changed: false });
  });

  test('follows the definition when that changes, is dropped, or was rolled back', async () => {
    const db = await open();
    await update(db, employee, e1, { set: { salary: 120 }, ...during(2) });
    const renamed = (name) =>
      defineTable({
        name: 'employee',
        key: ['id'],
        columns: {
          id: 'text',
          title: 'text',
          pay: { type: 'numeric', renamedFrom: 'salary' },
          [name]: { type: 'text', optional: true },
        },
      });
    const [lost, table] = [renamed('lost'), renamed('room')];
    const undone = transact(db, async (tx) => {
      await update(within(db, tx), lost, e1, { set: { lost: 'x' }, ...during(3) });
      throw new Error('undone');
    });
    await expect(undone).rejects.toThrow('undone');
    await update(db, table, e1, { set: { room: '7' }, ...during(3) });
    expect((await update(db, employee, e1, { set: { salary: 120 }, ...during(3) })).changed).toBe(false);
    await load(db, 1, [{ id: 'E1', title: 'Late', pay: 1 }], { table, businessDate: '2019-01-01' });
    await reverse(db, (await findRuns(db, { kind: 'edit' })).at(-1).id);
    expect(await read(db, table)).toEqual([{ id: 'E1', title: 'Late', pay: '120', room: '7' }]);

    await dropTable(db, table);
    await put(db, table, { id: 'E2', title: 'New', pay: 1 });
    await dropColumn(db, table, 'room');
    expect(await codeOf(update(db, table, e2, { set: { room: '8' } }))).toBe('DEFINITION_OUTDATED');
    expect((await verify(db)).problems).toEqual([]);
  });

  test('goes with its transaction, which sees it and survives a refusal', async () => {
    const db = await openEmpty();
    await applyTable(db, employee);
    const work = (fails) =>
      transact(db, async (own) => {
        const tx = within(db, own);
        const { knownAt } = await put(tx, employee, clerk(), during(1));
        expect(await codeOf(update(tx, employee, e2, { set: { salary: 1 } }))).toBe('EDIT_INEFFECTIVE');
        await update(tx, employee, e1, { set: { salary: 120 }, ...during(2), ifUnchangedSince: knownAt });
        expect(await careerOf(tx)).toEqual(['Clerk 100 [1,2)', 'Clerk 120 [2,)']);
        expect(await careerOf(tx, e1, { knownAt })).toEqual(['Clerk 100 [1,)']);
        if (fails) throw new Error('undone');
      });
    await expect(work(true)).rejects.toThrow('undone');
    expect([await read(db, employee), await findRuns(db, {})]).toEqual([[], []]);
    await work(false);
    expect(await careerOf(db)).toEqual(['Clerk 100 [1,2)', 'Clerk 120 [2,)']);
  });

  test('links its row to parents, which may come later, and names a reference whole', async () => {
    const team = defineTable({
      name: 'team',
      key: ['site', 'no'],
      columns: { site: 'text', no: 'integer', name: 'text' },
    });
    const table = employeeWith(
      { site: 'text', no: 'integer' },
      { references: { team: { table: 'team', columns: ['site', 'no'] } } },
    );
    const db = await openEmpty();
    await put(db, table, { ...clerk(), site: 'N', no: 1 }, during(1));
    await update(db, table, e1, { set: { site: 'N', no: 2 }, ...during(2) });
    await put(db, team, { site: 'N', no: 1, name: 'First' }, during(1));
    expect(await missingReferences(db, table)).toHaveLength(1);
    await put(db, team, { site: 'N', no: 2, name: 'Second' }, during(1));
    const teamOn = async (n) =>
      (await readJoined(db, table, { team: { table: team } }, { on: day(n) }))[0].team.name;
    expect([await teamOn(1), await teamOn(2)]).toEqual(['First', 'Second']);
    expect(await failure(update(db, table, e1, { set: { no: 1 } }))).toMatchObject({
      code: 'MISSING_COLUMN',
      details: { missing: ['site'] },
    });
  });

  test('translates codes, in the key too, and stays in its domain and data set', async () => {
    const db = await openEmpty();
    const codes = await codeCategory(db, { name: 'country', codes: ['DE', 'FR'] });
    await codes.match([{ value: 'Germany', code: 'DE' }]);
    const coded = { type: 'text', codes: 'country' };
    const table = defineTable({
      name: 'border',
      key: ['a'],
      columns: { a: coded, b: coded, km: 'integer' },
      domains: { map: { columns: { b: true } }, law: {} },
      dataset: 'atlas',
    });
    await put(db, table, { a: 'Germany', b: 'FR', km: null }, { domain: 'map' });
    await update(db, table, { a: 'DE' }, { set: { b: 'Germany' }, domain: 'map' });
    expect(await read(db, table, { withDomain: true })).toEqual([
      { a: 'DE', b: 'DE', km: null, bdomain: 'map' },
    ]);
    expect(await codeOf(update(db, table, { a: 'DE' }, { set: { b: 'XX' }, domain: 'map' }))).toBe(
      'INVALID_VALUE',
    );
    expect(await codeOf(update(db, table, { a: 'DE' }, { set: { km: 1 }, domain: 'map' }))).toBe(
      'UNKNOWN_COLUMN',
    );
    expect(await codeOf(remove(db, table, { a: 'DE' }, { domain: 'law' }))).toBe('EDIT_INEFFECTIVE');
    expect(await listDatasets(db)).toMatchObject([{ name: 'atlas', tables: ['border'] }]);
  });

  test('outranks a correction without an end, which says so', async () => {
    const db = await open();
    const [{ id }] = await findRuns(db, {});
    const correction = { row: { ...clerk(), salary: 1 }, from: day(2), reason: 'typo' };
    expect(await failure(correct(db, employee, correction))).toMatchObject({
      details: { cause: 'outranked', run: id },
    });
    await correct(db, employee, { ...correction, to: day(3) });
    expect(await careerOf(db)).toEqual(['Clerk 100 [1,2)', 'Clerk 1 [2,3)', 'Clerk 100 [3,)']);
  });

  test('gets a knownAt of its own while the clock stands still', async () => {
    const db = await open();
    vi.useFakeTimers({ toFake: ['Date'] });
    try {
      const edits = [];
      for (const salary of [1, 2, 3])
        edits.push(await update(db, employee, e1, { set: { salary }, ...during(1) }));
      for (const [index, { knownAt }] of edits.entries())
        expect(await careerOf(db, e1, { knownAt })).toEqual([`Clerk ${index + 1} [1,)`]);
    } finally {
      vi.useRealTimers();
    }
  });
});
