import {
  Button,
  Container,
  CssBaseline,
  Dialog,
  DialogActions,
  DialogContent,
  DialogContentText,
  DialogTitle,
  Menu,
  MenuItem,
  Snackbar,
  Stack,
  Tab,
  Tabs,
  Typography,
} from "@mui/material";
import { useState } from "react";
import { createRoot } from "react-dom/client";
import "./app.css";
import { Desk } from "./desk.jsx";
import { Editors, INITIAL_CODE, INITIAL_NOTES } from "./editors.jsx";
import { Inventory } from "./inventory.jsx";
import { Profile, validate } from "./profile.jsx";

const INITIAL = {
  name: "",
  email: "",
  role: "Viewer",
  teams: [],
  city: null,
  plan: "",
  newsletter: false,
  notifications: true,
  contact: "Email",
  volume: 30,
  code: INITIAL_CODE,
  notes: INITIAL_NOTES,
  selected: [],
  archived: false,
};
const PANELS = { Profile, Inventory, Editors };

function App() {
  const [state, setState] = useState(INITIAL);
  const [tab, setTab] = useState("Profile");
  const [menuAnchor, setMenuAnchor] = useState(null);
  const [confirming, setConfirming] = useState(false);
  const [message, setMessage] = useState("");
  // The editors own their content, so a reset mounts the panels afresh.
  const [resets, setResets] = useState(0);
  const update = (change) => setState((current) => ({ ...current, ...change }));

  async function save() {
    if (Object.values(validate(state)).some(Boolean)) {
      setTab("Profile");
      setMessage("Not saved: correct the marked fields");
      return;
    }
    const response = await fetch("/api/save", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(state),
    });
    setMessage(`Saved record ${(await response.json()).number}`);
  }

  function reset() {
    setMenuAnchor(null);
    setState(INITIAL);
    setResets(resets + 1);
    setMessage("Form reset");
  }

  function askToArchive() {
    setMenuAnchor(null);
    setConfirming(true);
  }

  function archive() {
    setConfirming(false);
    update({ archived: true });
    setMessage("Profile archived");
  }

  return (
    <Container component="main" sx={{ py: 2 }}>
      <CssBaseline />
      <Stack direction="row" spacing={2}>
        <Typography variant="h5" component="h1" sx={{ flexGrow: 1 }}>
          Team console{state.archived && " (archived)"}
        </Typography>
        <Button aria-haspopup="menu" aria-expanded={Boolean(menuAnchor)} onClick={(e) => setMenuAnchor(e.currentTarget)}>
          Actions
        </Button>
        <Button variant="contained" onClick={save}>
          Save
        </Button>
      </Stack>
      <Tabs value={tab} onChange={(_, name) => setTab(name)} aria-label="Sections" sx={{ mb: 3 }}>
        {Object.keys(PANELS).map((name) => (
          <Tab key={name} id={`tab-${name}`} aria-controls={`panel-${name}`} label={name} value={name} />
        ))}
      </Tabs>
      {Object.entries(PANELS).map(([name, Panel]) => (
        <div key={name} id={`panel-${name}`} role="tabpanel" aria-labelledby={`tab-${name}`} hidden={name !== tab}>
          <Panel key={resets} state={state} update={update} shown={name === tab} />
        </div>
      ))}
      <Menu anchorEl={menuAnchor} open={Boolean(menuAnchor)} onClose={() => setMenuAnchor(null)}>
        <MenuItem onClick={reset}>Reset form</MenuItem>
        <MenuItem onClick={askToArchive}>Archive profile</MenuItem>
        <MenuItem disabled>Export</MenuItem>
      </Menu>
      <Dialog open={confirming} onClose={() => setConfirming(false)}>
        <DialogTitle>Archive this profile?</DialogTitle>
        <DialogContent>
          <DialogContentText>An archived profile can no longer sign in.</DialogContentText>
        </DialogContent>
        <DialogActions>
          <Button onClick={() => setConfirming(false)}>Cancel</Button>
          <Button onClick={archive}>Confirm</Button>
        </DialogActions>
      </Dialog>
      {/* It never hides on a timer, which a test on a slow machine would race. */}
      <Snackbar
        key={message}
        open={Boolean(message)}
        message={message}
        action={<Button onClick={() => setMessage("")}>Dismiss</Button>}
      />
    </Container>
  );
}

createRoot(document.getElementById("root")).render(location.search === "?desk" ? <Desk /> : <App />);
