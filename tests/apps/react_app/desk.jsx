import { Button, Card, CardActions, CardContent, Dialog, DialogActions, DialogTitle, Snackbar } from "@mui/material";
import { Table, TableBody, TableCell, TableHead, TableRow, TextField, Typography } from "@mui/material";
import { useEffect, useState } from "react";

// Rows come from the server and are keyed by position, so React reuses one element for another row.
export function Desk() {
  const [desk, setDesk] = useState({ tickets: [], people: [], skin: "" });
  const [note, setNote] = useState("");
  const [leaving, setLeaving] = useState(null);
  const [message, setMessage] = useState("");
  const load = async () => setDesk(await (await fetch("/api/desk")).json());
  useEffect(() => void load(), []);

  async function send(record, said) {
    setLeaving(null);
    await fetch("/api/save", { method: "POST", body: JSON.stringify(record) });
    await load();
    setMessage(said);
  }

  const skin = (name) => ({ className: `${desk.skin}${name}` });
  return (
    <main id={`${desk.skin}desk`}>
      <Typography variant="h5" component="h1">
        Help desk
      </Typography>
      <TextField label="Note" id={`${desk.skin}note`} value={note} onChange={(event) => setNote(event.target.value)} />
      {desk.tickets.map(({ title, owner }, position) => (
        <Card key={position} {...skin("ticket")}>
          <CardContent>
            <Typography component="h2">{title}</Typography>
            <Typography>Owner: {owner}</Typography>
          </CardContent>
          <CardActions>
            <Button {...skin("close")} onClick={() => send({ resolved: title, note }, `Resolved ${title} for ${owner}`)}>
              Resolve
            </Button>
          </CardActions>
        </Card>
      ))}
      <Table {...skin("people")}>
        <TableHead>
          <TableRow>
            <TableCell>Name</TableCell>
            <TableCell>Reports to</TableCell>
            <TableCell />
          </TableRow>
        </TableHead>
        <TableBody>
          {desk.people.map(({ name, boss }, position) => (
            <TableRow key={position} id={`${desk.skin}${position}`}>
              <TableCell>{name}</TableCell>
              <TableCell>{boss}</TableCell>
              <TableCell>
                <Button onClick={() => setLeaving(name)}>Remove</Button>
              </TableCell>
            </TableRow>
          ))}
        </TableBody>
      </Table>
      <Dialog open={leaving !== null}>
        <DialogTitle>Remove this person?</DialogTitle>
        <DialogActions>
          <Button onClick={() => send({ removed: leaving }, "Removed")}>Confirm</Button>
        </DialogActions>
      </Dialog>
      <Snackbar key={message} open={Boolean(message)} message={message} />
    </main>
  );
}
