import type { CatalogueTable } from './catalogue-table.js';

/** A registered symbol, because an application may have loaded both builds of this package. */
export const describeTable: unique symbol = Symbol.for('@red/connectors/describeTable');

/** A source that is a table of a database. The result is unset if that has no such table. */
export interface DescribedSource {
  [describeTable]?(signal: AbortSignal | undefined): Promise<CatalogueTable | undefined>;
}
