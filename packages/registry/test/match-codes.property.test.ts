import { codeCategory } from '@red/registry';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';

const aspects = ['a', 'b', 'c'];
const everyContext = aspects.reduce(
  (contexts, aspect) =>
    contexts.flatMap((context) => [context, { ...context, [aspect]: '1' }, { ...context, [aspect]: '2' }]),
  [{}],
);
const includes = (whole, part) => Object.entries(part).every(([aspect, value]) => whole[aspect] === value);

/** The codes of the rules that apply and that no other applying rule refines. */
function meanings(rules, context) {
  const applying = [...rules].filter(([own]) => includes(context, own));
  const best = applying.filter(([own]) =>
    applying.every(([other]) => other === own || !includes(other, own)),
  );
  return [...new Set(best.map(([, code]) => code))];
}

onEveryAdapter('match codes against a model that tries every context', (open) => {
  it('refuses exactly the ambiguous edits, and otherwise translates alike', async () => {
    const db = await open();
    const context = fc.constantFrom(...everyContext);
    const edit = fc.record({
      add: fc.uniqueArray(fc.tuple(context, fc.constantFrom('X', 'Y')), {
        selector: ([own]) => own,
        maxLength: 3,
      }),
      drop: fc.option(fc.nat()),
    });
    const seen = { accepted: 0, refused: 0 };
    let round = 0;
    const property = fc.asyncProperty(fc.array(edit, { minLength: 8 }), async (edits) => {
      const category = await codeCategory(db, { name: `round ${round++}`, codes: ['X', 'Y'] });
      let rules = new Map();
      for (const { add, drop } of edits) {
        const dropped = drop === null || rules.size === 0 ? [] : [[...rules.keys()][drop % rules.size]];
        const next = new Map([...[...rules].filter(([own]) => !dropped.includes(own)), ...add]);
        const attempt = category.change(
          {
            unmatch: dropped.map((context) => ({ value: 'v', context })),
            match: add.map(([context, code]) => ({ value: 'v', code, context })),
          },
          { replace: true },
        );
        if (everyContext.some((each) => meanings(next, each).length > 1)) {
          await expect(attempt).rejects.toMatchObject({ code: 'AMBIGUOUS_MATCH' });
          seen.refused++;
        } else {
          await attempt;
          rules = next;
          seen.accepted++;
        }
      }
      for (const each of everyContext)
        expect(await category.translate('v', { context: each })).toBe(meanings(rules, each)[0]);
    });
    await fc.assert(property, { seed: 5, numRuns: db.kind === 'memory' ? 150 : 8 });
    expect(Math.min(seen.accepted, seen.refused)).toBeGreaterThan(5);
  });
});
