import { type FileMetaData, parquetSchema, type SchemaElement } from 'hyparquet';
import wkx from 'wkx';

/** The part of a PROJJSON coordinate system that identifies it. */
interface ProjJson {
  readonly id?: { readonly authority: string; readonly code: string | number };
  readonly ids?: readonly ProjJson['id'][];
}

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

/** Undefined for longitude and latitude, and for SRID 0, which names no system. */
function systemName(crs: ProjJson | string): string | undefined {
  if (typeof crs !== 'string') {
    const id = crs.id ?? crs.ids?.[0];
    return id ? systemName(`${id.authority}:${id.code}`) : JSON.stringify(crs);
  }
  if (crs.trimStart().startsWith('{')) return systemName(JSON.parse(crs) as ProjJson);
  const srid = /^(?:srid:|epsg:|urn:ogc:def:crs:epsg:[\d.]*:)(\d+)$/i.exec(crs)?.[1];
  if (srid === undefined) return crs.endsWith('CRS84') ? undefined : crs;
  return srid === '4326' || srid === '0' ? undefined : `EPSG:${srid}`;
}

/** WKB as GeoJSON. What GeoJSON cannot hold, such as a measure or a curve, stays WKB in hex. */
export function geometryOf(bytes: Uint8Array, system: string | undefined): object | string {
  const wkb = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  let geometry: wkx.Geometry;
  try {
    geometry = wkx.Geometry.parse(wkb);
  } catch {
    return wkb.toString('hex');
  }
  if (geometry.hasM) return wkb.toString('hex');
  const shape = geometry.toGeoJSON() as { coordinates?: unknown[] };
  // WKB writes an empty point as one of NaNs.
  if (Number.isNaN(shape.coordinates?.[0])) shape.coordinates = [];
  const name = geometry.srid ? systemName(`EPSG:${geometry.srid}`) : system;
  return name === undefined ? shape : { ...shape, crs: { type: 'name', properties: { name } } };
}
