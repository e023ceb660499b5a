export function formatDay(day) {
  return new Date(day).toLocaleDateString("en-GB", { dateStyle: "long", timeZone: "UTC" });
}

export function formatMoney(amount) {
  return `€${amount.toFixed(2)}`;
}
