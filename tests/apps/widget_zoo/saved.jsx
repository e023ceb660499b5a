// Stable forms of an app's state, for `toSaved`.

import dayjs from "dayjs";

/** Writes a date, or each date of a list, in local time. */
const local = (format) => {
  const write = (value) => (Array.isArray(value) ? value.map(write) : value ? dayjs(value).format(format) : null);
  return write;
};
export const isoDate = local("YYYY-MM-DD");
export const isoMonth = local("YYYY-MM");
export const isoTime = local("HH:mm");
export const isoDateTime = local("YYYY-MM-DDTHH:mm");

export const sorted = (values) => [...values].sort();
