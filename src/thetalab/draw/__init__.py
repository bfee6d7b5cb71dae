"""`thetalab draw`: a page on which to draw digits for a model."""

from thetalab.draw.board import Board as Board
from thetalab.draw.server import Server as Server
