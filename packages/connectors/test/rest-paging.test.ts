import { rest } from '@red/connectors';
import { defineTable, inMemory } from '@red/core';
import { historise, read } from '@red/historisation';
import { expect, test } from 'vitest';
import { localApi } from './local-api.js';
import { failureOf, rowsOf } from './read-remote.js';

const five = [1, 2, 3, 4, 5].map((id) => ({ id }));

test('follows Link headers, relative to where a redirect led, and past an empty page', async () => {
  const api = await localApi(({ path, response }) => {
    if (path === '/') return void response.writeHead(302, { location: '/v2/a' }).end();
    const links = {
      '/v2/a': '</x>; rel=prev; title="a, rel=next", <b?k=1,2>; rel="last next"',
      '/v2/b': '<c>; rel=next',
    };
    if (links[path]) response.setHeader('link', links[path]);
    return { '/v2/a': five.slice(0, 2), '/v2/b': [], '/v2/c': five.slice(2) }[path];
  });
  expect(await rowsOf(rest(api.origin))).toEqual(five);
  expect(api.targets()).toEqual(['/', '/v2/a', '/v2/b?k=1,2', '/v2/c']);
});

test('follows a link in the body', async () => {
  const api = await localApi(({ count }) => ({
    value: [five[count - 1]],
    '@odata.nextLink': count < 5 ? `?p=${count}` : null,
  }));
  const source = rest(api.origin, { records: 'value', paging: { type: 'link', next: '@odata.nextLink' } });
  expect(await rowsOf(source)).toEqual(five);
});

test('passes tokens on exactly, and keeps the encoding of other parameters', async () => {
  const tokens = ['"a+b/="', '9007199254740993', '0', '""'];
  const api = await localApi(({ count }) => `{"data": [], "meta": {"next": ${tokens[count - 1]}}}`);
  await rowsOf(
    rest(`${api.origin}?q=a%20b,c`, {
      records: 'data',
      paging: { type: 'cursor', next: 'meta.next', parameter: 'after' },
    }),
  );
  expect(api.targets()).toEqual(
    ['', '&after=a%2Bb%2F%3D', '&after=9007199254740993', '&after=0'].map((end) => `/?q=a%20b,c${end}`),
  );
});

test('offsets go on after a page shorter than asked for, and stop at a known total', async () => {
  const api = await localApi(({ query }) => ({
    total: 5,
    items: five.slice(Number(query.skip)).slice(0, 2),
  }));
  const options = { records: (body) => body.items, paging: { type: 'offset', parameter: 'skip' } };
  expect(await rowsOf(rest(`${api.origin}?limit=100`, options))).toEqual(five);
  expect(await rowsOf(rest(api.origin, { ...options, total: 'total' }))).toEqual(five);
  expect(
    api
      .targets()
      .map((target) => target.at(-1))
      .join(''),
  ).toBe('0204254020424');
});

test('counts pages until one has no content', async () => {
  const api = await localApi(({ query, response }) =>
    query.page > 5 ? void response.writeHead(204).end() : [five[query.page - 1]],
  );
  expect(await rowsOf(rest(api.origin, { paging: { type: 'page' } }))).toEqual(five);
});

test('asks for a page only when the one before is used up', async () => {
  const api = await localApi(({ count }) => [{ id: count }]);
  for await (const { id } of rest(api.origin, { paging: { type: 'page' } })) if (id === 2) break;
  expect(api.requests).toHaveLength(2);
});

test.each([
  ['a link to itself', {}, 'PAGING_LOOP', 1],
  ['the same token', { paging: { type: 'cursor', next: 'next', parameter: 'c' } }, 'PAGING_LOOP', 2],
  ['an ignored offset', { paging: { type: 'offset' } }, 'PAGING_LOOP', 2],
  [
    'endless pages',
    { paging: { type: 'cursor', next: 'count', parameter: 'c' }, maxPages: 3 },
    'LIMIT_EXCEEDED',
    3,
  ],
  [
    'an end before the total',
    { paging: { type: 'link', next: 'typo' }, total: 'total' },
    'UNEXPECTED_PAGE',
    1,
  ],
  ['a token that is an object', { paging: { type: 'link', next: 'data' } }, 'UNEXPECTED_PAGE', 1],
  ['a wrong path to the records', { records: 'typo' }, 'UNEXPECTED_PAGE', 1],
])('%s fails the reading', async (_, options, code, requests) => {
  const api = await localApi(({ response, count }) => {
    response.setHeader('link', '</>; rel=next');
    return { data: five, next: 's3cret', count, total: 9 };
  });
  expect((await failureOf(rest(api.origin, { records: 'data', ...options }))).code).toBe(code);
  expect(api.requests).toHaveLength(requests);
});

test('large numbers stay exact, and a chosen field that a record lacks is null', async () => {
  const api = await localApi(
    () => '\ufeff[{"id": 9007199254740993, "a": {"n": 0.12345678901234567891}}, {"id": 1234567890123456800}]',
  );
  const db = inMemory();
  const table = defineTable({
    name: 't',
    key: ['id'],
    columns: { id: 'bigint', n: { type: 'numeric', from: ['a.n'] } },
  });
  await historise(db, table, rest(api.origin, { fields: ['id', 'a.n'] }));
  expect(await read(db, table)).toMatchObject([
    { id: '9007199254740993', n: '0.12345678901234567891' },
    { id: '1234567890123456800', n: null },
  ]);
  expect((await rowsOf(rest(api.origin))).map(({ id }) => id)).toEqual([
    '9007199254740993',
    '1234567890123456800',
  ]);
});

test('a cursor column that no record has is refused', async () => {
  const api = await localApi(() => five);
  const source = rest(api.origin, { cursor: { column: 'typo', parameter: 'since' } });
  expect((await failureOf(source.since())).code).toBe('INVALID_CURSOR');
});

test.each([
  '</p1>; rel="first" , </p2>; rel="next"',
  '</p1>;rel=first,,</p2>\t;\tREL = Next',
  '</p1>; title="a \\"b\\", </p1>; rel=next"; rel=prev, </p2>; crossorigin; rel="last  next";',
  "</p1>; rel=prev; rel=next, </p2>; title*=UTF-8'de'n%c3%a4chste; rel=next",
  '</p1>; rel=next; anchor="/other", </p1>; rel=next-archive, </p2>; anchor=""; rel="next"',
  ['</p1>; rel=first', '</p2>; rel=next'],
])('finds the next link in %s', async (link) => {
  const api = await localApi(({ count, response }) => {
    if (count === 1) response.setHeader('link', link);
    return [];
  });
  await rowsOf(rest(api.origin));
  expect(api.targets()).toEqual(['/', '/p2']);
});

test('takes a token from a header, by its name or through a function', async () => {
  const api = await localApi(({ query: { after = '0' }, response }) => {
    if (after < 4) response.setHeader('X-Token', Number(after) + 1);
    return [five[after]];
  });
  for (const from of [{ header: 'x-token' }, { next: (_, headers) => headers.get('x-token') }])
    expect(
      await rowsOf(rest(api.origin, { paging: { type: 'cursor', parameter: 'after', ...from } })),
    ).toEqual(five);
});

test.each([
  [{ next: '/p2' }, {}, /"next"/],
  [{ links: { next: { href: '/p2' } } }, {}, /"links.next"/],
  [{ nextPageToken: 's3cret' }, {}, /"nextPageToken"/],
  [{ has_more: true }, {}, /"has_more"/],
  [{ meta: { total_count: 9 } }, {}, /5 of a total of 9/],
  [{}, { 'x-next-page': '2' }, /"x-next-page"/],
  [{}, { 'content-range': '0-4/9' }, /5 of a total of 9/],
])('a page with %j and the headers %j is not taken for the whole list', async (fields, headers, message) => {
  const api = await localApi(({ response }) => {
    response.writeHead(200, headers);
    return { data: five, ...fields };
  });
  for (const paging of [undefined, { type: 'cursor', next: 'typo', parameter: 'c' }])
    expect((await failureOf(rest(api.origin, { records: 'data', paging }))).message).toMatch(message);
  expect(await rowsOf(rest(api.origin, { records: 'data', paging: { type: 'none' } }))).toEqual(five);
});

test.each([
  { next: null },
  { next_cursor: 'a', has_more: false },
  { links: { next: { href: null } }, total: 5 },
])('a page with %j is the whole list', async (fields) => {
  const api = await localApi(() => ({ data: five, ...fields }));
  expect(await rowsOf(rest(api.origin, { records: 'data' }))).toEqual(five);
});

test('a total that counts something else can be turned off', async () => {
  const api = await localApi(() => ({ data: five, total: 1200 }));
  expect(await rowsOf(rest(api.origin, { records: 'data', total: false }))).toEqual(five);
});

test.each([204, 404])('status %i before the total is reached fails the reading', async (status) => {
  const api = await localApi(({ count, response }) =>
    count === 1 ? { data: five, n: 9 } : void response.writeHead(status).end(),
  );
  const source = rest(api.origin, { records: 'data', total: 'n', paging: { type: 'offset' } });
  expect((await failureOf(source)).message).toMatch(/5 of a total of 9/);
});

test.each(['offset', 'page'])('404 ends paging by %s only past the last page', async (type) => {
  let gap = -1;
  const api = await localApi(({ query: { page, offset = page - 1 }, response }) => {
    if (offset > 4 || Number(offset) === gap) return void response.writeHead(404).end();
    response.writeHead(206);
    return [five[offset]];
  });
  const source = rest(api.origin, { paging: { type } });
  expect(await rowsOf(source)).toEqual(five);
  for (gap of [0, 2]) expect((await failureOf(source)).details.status).toBe(404);
});

test.each([
  ['offsets with a total', { paging: { type: 'offset' }, total: 'n' }],
  ['offsets', { paging: { type: 'offset' } }],
  ['page numbers', { paging: { type: 'page' } }],
  ['links with an offset', { paging: { type: 'link', next: 'on' }, total: 'n' }],
])('%s skip no record when others are deleted during the read', async (_, options) => {
  const all = Array.from({ length: 10 }, (_, id) => ({ id }));
  let [deleteAt, deleted, requests] = [0, 0, 0];
  const api = await localApi(({ query: { page = 1, offset = (page - 1) * 3 } }) => {
    const list = ++requests > deleteAt ? all.slice(deleted) : all;
    const end = Number(offset) + 3;
    return { data: list.slice(offset, end), n: list.length, on: end < list.length && `?offset=${end}` };
  });
  const source = rest(api.origin, { records: 'data', ...options });
  for (deleteAt of [1, 2, 3, 4, 5])
    for (deleted of [1, 2]) {
      requests = 0;
      expect((await rowsOf(source)).sort((a, b) => a.id - b.id)).toEqual(all);
    }
  [deleteAt, deleted, requests] = [1, 4, 0];
  expect((await failureOf(source)).code).toBe('SOURCE_CHANGED');
});

test.each([
  ['offsets', { paging: { type: 'offset' }, total: 'n' }],
  ['page numbers', { paging: { type: 'page' }, total: 'n' }],
  ['links with an offset', { paging: { type: 'link', next: 'on' }, total: 'n' }],
  ['links with an offset and no total', { paging: { type: 'link', next: 'on' } }],
])('%s skip no record when one is deleted and another inserted', async (_, options) => {
  const all = Array.from({ length: 11 }, (_, id) => id);
  let [changeAt, requests] = [0, 0];
  const api = await localApi(({ query: { page = 1, offset = (page - 1) * 3 } }) => {
    const list = (++requests > changeAt ? all.slice(1) : all.slice(0, -1)).map((id) => ({ id }));
    const end = Number(offset) + 3;
    return { data: list.slice(offset, end), n: 10, on: end < 10 && `?offset=${end}` };
  });
  for (changeAt of [1, 2, 3, 4, 5]) {
    requests = 0;
    const rows = await rowsOf(rest(api.origin, { records: 'data', ...options }));
    expect(rows.map(({ id }) => id).sort((a, b) => a - b)).toEqual(all);
  }
});

test('a record is not skipped when the list shifts and then shifts back', async () => {
  const all = Array.from({ length: 12 }, (_, id) => id);
  let [deleteAt, requests] = [0, 0];
  const api = await localApi(({ query: { offset } }) => {
    const first = ++requests <= deleteAt ? [0] : requests > deleteAt + 1 ? [99] : [];
    const list = [...first, ...all.slice(1)].map((id) => ({ id }));
    return { data: list.slice(offset, Number(offset) + 3), total: list.length };
  });
  for (deleteAt of [1, 2, 3, 4, 5, 6, 7]) {
    requests = 0;
    const rows = await rowsOf(rest(api.origin, { records: 'data', paging: { type: 'offset' } }));
    expect(rows.map(({ id }) => id)).toEqual(expect.arrayContaining(all));
  }
});

test('records that differ in every answer are not taken for a changed list', async () => {
  const api = await localApi(({ query: { offset }, count }) => ({
    total: 5,
    data: five
      .map((record) => ({ ...record, link: `/file?signed=${count}` }))
      .slice(offset, Number(offset) + 2),
  }));
  expect(await rowsOf(rest(api.origin, { records: 'data', paging: { type: 'offset' } }))).toMatchObject(five);
});

test('a field that no record has fails the load, unless it is optional', async () => {
  const api = await localApi(() => [
    { id: 1, owner: null, tags: [] },
    { id: 2, owner: { name: 'Ann' }, tags: [{ label: 'a' }], note: null },
  ]);
  const db = inMemory();
  const name = { type: 'text', from: ['owner.name', 'owner.nmae'] };
  const table = defineTable({ name: 't', key: ['id'], columns: { id: 'integer', name } });
  await historise(db, table, rest(api.origin, { fields: ['id', 'owner.name'] }));
  await expect(historise(db, table, rest(api.origin, { fields: ['id', 'owner.nmae'] }))).rejects.toThrow(
    /no record has "owner.nmae"/,
  );
  expect(await read(db, table)).toMatchObject([{ name: null }, { name: 'Ann' }]);

  const fields = ['id', 'note', 'tags.label', 'tags.lable', 'closed_at'];
  const { details } = await failureOf(rest(api.origin, { fields }));
  expect(details.fields).toEqual(['tags.lable', 'closed_at']);
  const rows = await rowsOf(rest(api.origin, { fields, optionalFields: details.fields }));
  expect(rows).toMatchObject([{ closed_at: null }, { closed_at: null }]);
});

test('a poll may lack a rare field', async () => {
  const api = await localApi(() => five);
  const source = rest(api.origin, { fields: ['id', 'rare'], cursor: { column: 'id', parameter: 'since' } });
  expect(await rowsOf(source.since('1'))).toHaveLength(5);
  expect((await failureOf(source.since())).details.fields).toEqual(['rare']);
});

test('a page that gives a property two values is refused', async () => {
  const api = await localApi(() => '[{"id": 1, "amount": 10, "amount": 20}]');
  expect((await failureOf(rest(api.origin))).message).toMatch(/one property twice/);
});
