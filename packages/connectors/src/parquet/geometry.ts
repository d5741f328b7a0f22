import { type FileMetaData, parquetSchema, type SchemaElement } from 'hyparquet';
import { type ProjJson, systemName } from '../values/geometry-value.js';

type GeoColumns = Record<string, { readonly encoding?: string; readonly crs?: ProjJson | string | null }>;

/**
 * Gives each geometry column, of Parquet's own types or of GeoParquet, the type GEOMETRY and the name of its
 * coordinate system. The library would treat any system without an id as longitude and latitude.
 */
export function withNamedSystems(metadata: FileMetaData): SchemaElement[] {
  const property = (name: string): string | undefined =>
    metadata.key_value_metadata?.find(({ key }) => key === name)?.value;
  const geoColumns: GeoColumns = JSON.parse(property('geo') || '{}')?.columns ?? {};
  const topLevel = new Set(parquetSchema(metadata).children.map(({ element }) => element));

  return metadata.schema.map((element) => {
    const { logical_type: logical, type, name } = element;
    const geo = topLevel.has(element) && type === 'BYTE_ARRAY' ? geoColumns[name] : undefined;
    const isNative = logical?.type === 'GEOMETRY' || logical?.type === 'GEOGRAPHY';
    if (!isNative && (logical || geo?.encoding !== 'WKB')) return element;
    const given = (isNative ? logical.crs : undefined) || geo?.crs;
    const isReference = typeof given === 'string' && given.startsWith('projjson:');
    const crs = isReference ? (property(given.slice(9)) ?? given) : given;
    return { ...element, logical_type: { type: 'GEOMETRY', crs: crs ? systemName(crs) : undefined } };
  });
}
