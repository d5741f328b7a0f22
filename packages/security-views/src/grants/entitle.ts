import { type ErrorCode, RedError } from '@red/core';
import { type Advice, advise, readValue, remedy } from '@red/core/internal';
import {
  type MaskLevel,
  maskLevelsOf,
  type SecuredColumn,
  type SecuredShape,
} from '@red/historisation/internal';
import type { Entitlement } from '../access/visible-row.js';
import { splitTarget, type Terms } from './grant-request.js';

/** A table or a mart, as grants name its parts. */
export interface Grantable extends SecuredShape {
  readonly columns: readonly (SecuredColumn & { readonly exposeAs?: string; readonly hidden?: boolean })[];
  /** Reads listed times that have no offset. */
  readonly timeZone: string;
}

/**
 * What the terms of a grant give in one relation. It must have all the filters, while a column that is revealed or
 * masked need only be in one of `known`, the members of its group. A table that joins later may lack `'any'`.
 */
export function entitle(terms: Terms, shape: Grantable, known: readonly Grantable[] | 'any'): Entitlement {
  const { kind, name: relation } = splitTarget(shape.relation);
  const refuse = (code: ErrorCode, problem: string | Advice): RedError =>
    new RedError(
      code,
      advise`The grant does not fit the ${kind} "${relation}": ${problem}. Nothing was changed.`,
    );

  const filters = Object.entries(terms.rows).map(([name, values]) => {
    const filter = shape.filters.find((each) => each.name === name);
    if (!filter) {
      const offered = shape.filters.map((each) => each.name).join(', ') || 'nothing';
      throw refuse(
        'UNKNOWN_COLUMN',
        advise`its rows can be filtered on ${offered}, not on ${JSON.stringify(name)}. Add that to ${remedy.setting('rowsBy')} and apply the definition, and that of any table that it leads to`,
      );
    }
    const stored = values.map((value) => {
      const text = readValue(filter.type, value, { timeZone: shape.timeZone });
      if (typeof text === 'string') return text;
      throw refuse('INVALID_VALUE', `a value listed for "${name}" ${text?.reason ?? 'is empty'}`);
    });
    return [filter.id, stored];
  });

  const asked = [
    ...terms.reveal.map((name): [string, MaskLevel] => [name, 'clear']),
    ...Object.entries(terms.mask),
  ];
  const sights = new Map<string, MaskLevel>();
  for (const [name, maskLevel] of asked) {
    const column = columnNamed(shape, name);
    if (!column && (known === 'any' || known.some((other) => columnNamed(other, name)))) continue;
    if (!column) throw refuse('UNKNOWN_COLUMN', `it shows no column ${JSON.stringify(name)}`);
    if (maskLevel !== 'clear' && !column.protected)
      throw refuse(
        'INVALID_GRANT',
        `every reader sees "${name}" unmasked until it is declared personal or sensitive`,
      );
    if (!maskLevelsOf(column.type).includes(maskLevel))
      throw refuse(
        'INVALID_GRANT',
        `"${name}" is ${column.type}, which the mask '${maskLevel}' does not fit`,
      );
    if ((sights.get(column.id) ?? maskLevel) !== maskLevel)
      throw refuse('INVALID_GRANT', `"${name}" is both revealed and masked`);
    sights.set(column.id, maskLevel);
  }
  return { filters: Object.fromEntries(filters), sights: Object.fromEntries(sights) };
}

function columnNamed({ columns }: Grantable, name: string): SecuredColumn | undefined {
  const shown = columns.filter(({ hidden }) => !hidden);
  return shown.find((column) => column.name === name) ?? shown.find(({ exposeAs }) => exposeAs === name);
}
