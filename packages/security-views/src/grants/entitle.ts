import { type ErrorCode, RedError } from '@red/core';
import { type Advice, advise, readValue, remedy } from '@red/core/internal';
import {
  type Entitlement,
  isAttribute,
  type MaskLevel,
  maskLevelsOf,
  type SecuredColumn,
  type SecuredShape,
  type Terms,
} from '@red/historisation/internal';
import { splitTarget } from './grant-request.js';

/** The columns and row filters of a table or a mart, which a grant can name. */
export interface Grantable extends SecuredShape {
  readonly columns: readonly (SecuredColumn & { readonly exposeAs?: string; readonly hidden?: boolean })[];
  /** The zone of listed timestamps that have no offset. */
  readonly timeZone: string;
}

/**
 * Works out what a grant gives in one table or mart, which must have all of the grant's filters. A revealed or masked
 * column only has to exist in one of the group's `members`. Pass `'any'` for a table that joins a group later: it may
 * lack any of those columns.
 */
export function entitle(
  terms: Terms,
  shape: Grantable,
  members: readonly Grantable[] | 'any',
): Entitlement & { relation: string } {
  const { kind, name: relation } = splitTarget(shape.relation);
  const refuse = (problem: string | Advice, code: ErrorCode = 'INVALID_GRANT'): RedError =>
    new RedError(
      code,
      advise`The grant does not fit the ${kind} "${relation}": ${problem}. Nothing was changed.`,
    );

  const filters = Object.entries(terms.rows).map(([name, values]) => {
    const filter = shape.filters.find((each) => each.name === name);
    if (!filter) {
      const offered = shape.filters.map((each) => each.name).join(', ') || 'nothing';
      throw refuse(
        advise`its rows can be filtered on ${offered}, not on ${JSON.stringify(name)}. Add that to ${remedy.setting('rowsBy')} and apply the definition, and that of any table that it leads to`,
        'UNKNOWN_COLUMN',
      );
    }
    if (isAttribute(values)) return [filter.id, values];
    const stored = values.map((value) => {
      const text = readValue(filter.type, value, { timeZone: shape.timeZone });
      if (typeof text === 'string') return text;
      throw refuse(`a value listed for "${name}" ${text?.reason ?? 'is empty'}`, 'INVALID_VALUE');
    });
    return [filter.id, stored];
  });

  const asked = [
    ...terms.reveal.map((name): [string, MaskLevel] => [name, 'clear']),
    ...Object.entries(terms.mask),
  ];
  const levels = new Map<string, MaskLevel>();
  for (const [name, maskLevel] of asked) {
    const column = columnNamed(shape, name);
    if (!column && (members === 'any' || members.some((other) => columnNamed(other, name)))) continue;
    if (!column) throw refuse(`it shows no column ${JSON.stringify(name)}`, 'UNKNOWN_COLUMN');
    if (maskLevel !== 'clear' && !column.protected)
      throw refuse(`every reader sees "${name}" unmasked until it is declared personal or sensitive`);
    if (!maskLevelsOf(column.type).includes(maskLevel))
      throw refuse(`"${name}" is ${column.type}, which the mask '${maskLevel}' does not fit`);
    if ((levels.get(column.id) ?? maskLevel) !== maskLevel)
      throw refuse(`"${name}" is both revealed and masked`);
    levels.set(column.id, maskLevel);
  }
  return {
    relation: shape.relation,
    filters: Object.fromEntries(filters),
    sights: Object.fromEntries(levels),
  };
}

function columnNamed({ columns }: Grantable, name: string): SecuredColumn | undefined {
  const shown = columns.filter(({ hidden }) => !hidden);
  return shown.find((column) => column.name === name) ?? shown.find(({ exposeAs }) => exposeAs === name);
}
