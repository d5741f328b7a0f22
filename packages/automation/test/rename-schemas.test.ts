import { expect, test } from 'vitest';
import { schemaRenamer } from '../src/copy/rename-schemas.js';

const rename = schemaRenamer(
  new Map([
    ['psb', 'new_psb'],
    ['history', 'new_history'],
  ]),
  new Set(['psb.sale', 'psb.history', 'psb.it\'s "a.b"', 'psb.größe']),
);

test.each([
  ['from psb.sale', 'from new_psb.sale'],
  ['from PSB . Sale', 'from new_psb . Sale'],
  ['select psb.sale.id', 'select new_psb.sale.id'],
  ['from "psb"."it\'s ""a.b""", psb.größe', 'from "new_psb"."it\'s ""a.b""", new_psb.größe'],
  ['select history.id from psb.history', 'select history.id from new_psb.history'],
  ["-- it's\npsb.sale /* ' */, psb.sale", "-- it's\nnew_psb.sale /* ' */, new_psb.sale"],
  ["'psb.sale'::regclass", "'new_psb.sale'::regclass"],
  [
    `$function$ "psb"."x" 'psb' ''psb.user'' $function$`,
    `$function$ "new_psb"."x" 'new_psb' ''new_psb.user'' $function$`,
  ],
])('%j gets the new schema', (given, wanted) => {
  expect(rename(given)).toBe(wanted);
});

test.each([
  "'psb.sale'",
  "E'\\' psb.sale'",
  '$$psb.sale$$',
  '"psb.sale"',
  '"PSB".sale',
  'my_psb.sale',
  'äpsb.sale',
])('%j stays as it is', (given) => {
  expect(rename(given)).toBe(given);
});
