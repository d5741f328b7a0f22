import { type Fragment, sql, type ValueType } from '@red/core';
import type { MaskLevel } from '../../model/table/secured-shape.js';

/** `maskValue` of @red/security-views, in SQL. None of these expressions can fail, so no error can quote a value. */
export function maskExpression(
  maskLevel: MaskLevel,
  type: ValueType,
  value: Fragment,
  secret: (column: string) => Fragment,
): Fragment {
  switch (maskLevel) {
    case 'clear':
      return value;
    case 'partial':
      return sql`'****' || right(${value}, 4 * (length(${value}) >= 8)::int)`;
    case 'hash':
      // HMAC-SHA-256, which Postgres itself has only in an extension.
      return sql`encode(sha256(${secret('outer_key')}
                        || sha256(${secret('inner_key')} || convert_to(${value}, 'UTF8'))), 'hex')`;
    case 'year':
      return type === 'date'
        ? sql`${value} - (extract(doy from ${value})::int - 1)`
        : sql`date_trunc('year', ${value}, 'UTC')`;
  }
}
