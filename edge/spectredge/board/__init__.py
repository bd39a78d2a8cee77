"""What a board needs beside the model: its store of versions, and checks of the machine."""
